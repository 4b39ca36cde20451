"""Sends the messages that wait in the database, so that none is lost or delays a slide."""

import threading
import time
from datetime import timedelta

import structlog
from pydantic import SecretStr
from sqlalchemy import delete, or_, select, update
from sqlalchemy.exc import SQLAlchemyError

from stainqc.errors import UsageError
from stainqc.pipeline.report import Report
from stainqc.settings import NotifySettings
from stainqc.store.database import Database
from stainqc.store.models import Notification, Result, Slide, now
from stainqc.store.outbox import standing_of, target_of
from stainqc.store.results import report_of

log = structlog.get_logger()

# Pauses double from 2 s up to an hour, which makes about a day and a half of trying.
_MAX_TRIES = 48
_LONGEST_PAUSE = timedelta(hours=1)
# A receiver that is given up on may have taken the message, and would then get it twice.
_ANSWER_SECONDS = 30
_LAST_ROUND_SECONDS = 10


class Courier(threading.Thread):
    """Delivers to one URL, so that a dead one delays no other."""

    def __init__(
        self,
        url: SecretStr,
        number: int,
        database: Database,
        notify: NotifySettings,
        page_url: str | None,
    ) -> None:
        super().__init__(name=f"courier {number}", daemon=True)
        import apprise  # slow to import

        self._service = apprise.Apprise()
        if not self._service.add(url.get_secret_value()):
            raise UsageError(f"Setting notify.urls: URL {number} is not one that Apprise knows.")
        if "rto=" not in url.get_secret_value():
            for receiver in self._service:
                receiver.socket_read_timeout = _ANSWER_SECONDS
        self.number, self.is_failing = number, False
        self._target, self._database = target_of(url), database
        self._with_names, self._page_url = notify.with_names, page_url
        self._stopping, self._leave_at = threading.Event(), float("inf")

    def run(self) -> None:
        while not self._stopping.wait(1):
            self._deliver_due()
        self._deliver_due()

    def stop(self, *, hurry: bool) -> None:
        """Unless in a hurry, it goes on for as long as messages are taken."""
        if hurry:
            self._leave_at = time.monotonic() + _LAST_ROUND_SECONDS
        self._stopping.set()
        self.join(_LAST_ROUND_SECONDS + _ANSWER_SECONDS if hurry else None)

    def _deliver_due(self) -> None:
        try:
            while time.monotonic() < self._leave_at and self._deliver_next():
                pass
        except SQLAlchemyError:
            pass  # the loop reports an outage, and the messages keep

    def _deliver_next(self) -> bool:
        # One that is due later than any pause was put off by a clock that has been set back.
        due = or_(Notification.due_at <= now(), Notification.due_at > now() + _LONGEST_PAUSE)
        # While a new scan is being judged, no one knows whether the message is still true.
        mine = Notification.target == self._target, Slide.finished_at.is_not(None), due
        query = select(Notification, Result, Slide).select_from(Notification).join(Result)
        query = query.join(Slide, Slide.id == Result.slide_id).where(*mine)
        with self._database.reading() as session:
            row = session.execute(query.order_by(Notification.due_at).limit(1)).first()
        if row is None:
            return False
        notification, result, slide = row
        report = report_of(result)
        standing = notification.standing or report.verdict or report.state
        settled = standing != standing_of(slide) or self._send(slide.id, standing, report)
        self._note(notification, settled=settled)
        self.is_failing = not settled
        if not settled:
            tries = notification.tries + 1
            event = "a notification failed" if tries < _MAX_TRIES else "a notification is given up"
            log.warning(event, url=self.number, slide_id=slide.id, tries=tries)
        return settled

    def _note(self, notification: Notification, *, settled: bool) -> None:
        # A newer message may have taken its place meanwhile, and with it the same id.
        this = (
            Notification.id == notification.id,
            Notification.result_id == notification.result_id,
            Notification.due_at == notification.due_at,
        )
        tries = notification.tries + 1
        with self._database.writing.begin() as session:
            if settled or tries >= _MAX_TRIES:
                session.execute(delete(Notification).where(*this))
            else:
                later = now() + min(timedelta(seconds=2 ** min(tries, 12)), _LONGEST_PAUSE)
                session.execute(update(Notification).where(*this).values(tries=tries, due_at=later))

    def _send(self, slide_id: int, standing: str, report: Report) -> bool:
        lines = [title := f"Slide {slide_id}: {standing}"]
        if standing != (report.verdict or report.state):
            lines.append("A person asked for it.")
        if self._with_names:
            lines += [report.slide.name, *report.reasons]
        if self._page_url:
            lines.append(f"{self._page_url}/slides/{slide_id}")
        return bool(self._service.notify("\n".join(lines), title, body_format="text"))
