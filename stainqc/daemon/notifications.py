"""Messages about finished slides. They wait in the database, so none is lost or delays a slide."""

import hashlib
import threading
from datetime import timedelta

import structlog
from pydantic import SecretStr
from sqlalchemy import delete, func, select, update
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from stainqc.errors import UsageError
from stainqc.pipeline.report import Report
from stainqc.settings import NotifySettings, Settings
from stainqc.store.database import Database
from stainqc.store.models import Notification, Result, Slide, now
from stainqc.store.results import current_result, report_of

log = structlog.get_logger()

# Pauses double from 2 s up to an hour, which makes about a day and a half of trying.
_MAX_TRIES = 48
_LONGEST_PAUSE_SECONDS = 3600
_LAST_ROUND_SECONDS = 10


def enqueue_notifications(session: Session, slide: Slide, notify: NotifySettings) -> None:
    if notify.urls and (slide.verdict or slide.state) in notify.on:
        result = current_result(session, slide)
        assert result
        session.add_all(
            Notification(result_id=result.id, target=_digest(url)) for url in notify.urls
        )


def count_pending(session: Session, notify: NotifySettings) -> int:
    """A message for a URL that has left the settings will never be sent, so it is not counted."""
    wanted = Notification.target.in_([_digest(url) for url in notify.urls])
    return session.scalar(select(func.count(Notification.id)).where(wanted)) or 0


class Courier(threading.Thread):
    """Delivers to one URL, so that a dead one delays no other."""

    def __init__(self, url: SecretStr, number: int, database: Database, settings: Settings) -> None:
        super().__init__(name=f"courier {number}", daemon=True)
        import apprise  # slow to import

        self._service = apprise.Apprise()
        if not self._service.add(url.get_secret_value()):
            raise UsageError(f"Setting notify.urls: URL {number} is not one that Apprise knows.")
        self._target, self._number = _digest(url), number
        self._database, self._settings = database, settings
        self._stopping = threading.Event()

    def run(self) -> None:
        while not self._stopping.wait(1):
            self._deliver_due()
        self._deliver_due()

    def stop(self) -> None:
        self._stopping.set()
        self.join(_LAST_ROUND_SECONDS)

    def _deliver_due(self) -> None:
        try:
            while self._deliver_next():
                pass
        except SQLAlchemyError:
            pass  # the loop reports an outage, and the messages keep

    def _deliver_next(self) -> bool:
        due = select(Notification, Result).join(Result).where(Notification.due_at <= now())
        with self._database.reading() as session:
            mine = due.where(Notification.target == self._target).order_by(Notification.due_at)
            if (row := session.execute(mine.limit(1)).first()) is None:
                return False
        notification, result = row
        title, body = self._message(result.slide_id, report_of(result))
        sent = bool(self._service.notify(body, title, body_format="text"))
        tries, this = notification.tries + 1, Notification.id == notification.id
        with self._database.writing.begin() as session:
            if sent or tries >= _MAX_TRIES:
                session.execute(delete(Notification).where(this))
            else:
                later = now() + timedelta(seconds=min(2**tries, _LONGEST_PAUSE_SECONDS))
                session.execute(update(Notification).where(this).values(tries=tries, due_at=later))
        if not sent:
            log.warning(
                "a notification failed", url=self._number, slide_id=result.slide_id, tries=tries
            )
        return sent

    def _message(self, slide_id: int, report: Report) -> tuple[str, str]:
        settings = self._settings
        title = f"Slide {slide_id}: {report.verdict or report.state}"
        details = [report.slide.name, *report.reasons] if settings.notify.with_names else []
        return title, "\n".join([title, *details, f"{settings.page_url}/slides/{slide_id}"])


def _digest(url: SecretStr) -> str:
    return hashlib.sha256(url.get_secret_value().encode()).hexdigest()[:16]
