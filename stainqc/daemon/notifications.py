"""Sends the messages that wait in the database, so that none is lost or delays a slide."""

from pydantic import SecretStr

from stainqc.errors import UsageError
from stainqc.settings import NotifySettings
from stainqc.store.database import Database
from stainqc.store.models import RECALLED, Notification, Slide
from stainqc.store.outbox import RECALL, standing_of, target_of

from .outbox_sender import Due, OutboxSender

# A receiver that is given up on may have taken the message, and would then get it twice.
_ANSWER_SECONDS = 30


class Notifier(OutboxSender):
    """Delivers to one URL, so that a dead one delays no other."""

    def __init__(
        self,
        url: SecretStr,
        number: int,
        database: Database,
        notify: NotifySettings,
        page_url: str | None,
    ) -> None:
        # While a new scan is being judged, no one knows whether the message is still true.
        is_known = Slide.finished_at.is_not(None) | (Notification.topic == RECALL)
        super().__init__(target_of(url), database, is_known, _ANSWER_SECONDS, url=number)
        import apprise  # slow to import

        self._service = apprise.Apprise()
        if not self._service.add(url.get_secret_value()):
            raise UsageError(f"Setting notify.urls: URL {number} is not one that Apprise knows.")
        if "rto=" not in url.get_secret_value():
            for receiver in self._service:
                receiver.socket_read_timeout = _ANSWER_SECONDS
        self.number, self._with_names, self._page_url = number, notify.with_names, page_url

    def send(self, due: Due) -> bool:
        is_taken = self._send(due)
        self.note(due, is_taken=is_taken)
        return is_taken

    def _send(self, due: Due) -> bool:
        notification, report, slide = due
        own_standing = report.verdict or report.state
        standing = notification.standing or own_standing
        if notification.topic == RECALL:
            about = notification.details or {}
            is_recalled = standing == RECALLED
            news = "recalled from" if is_recalled else "no longer recalled from"
            lines = [f"Slide {slide.id}: {news} {about['destination']}"]
            lines += [f"{about['cause']} Nothing was deleted there."] * is_recalled
            names = [about["name"]]
        elif standing == standing_of(slide):
            lines = [f"Slide {slide.id}: {standing}"]
            lines += ["A person asked for it."] * (standing != own_standing)
            names = [report.slide.name, *report.reasons]
        else:
            return True  # it is no longer true
        if self._with_names:
            lines += names
        if self._page_url:
            lines.append(f"{self._page_url}/slides/{slide.id}")
        return bool(self._service.notify("\n".join(lines), lines[0], body_format="text"))
