"""Works through what waits in the database for one receiver, and tries failures again."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

import structlog
from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.exc import SQLAlchemyError

from stainqc.pipeline.report import Report
from stainqc.store.database import Database
from stainqc.store.models import Notification, Result, Slide, is_due, now
from stainqc.store.results import report_of

log = structlog.get_logger()

# Pauses double from 2 s up to an hour, which makes about a day and a half of trying.
_MAX_TRIES = 48
_LONGEST_PAUSE = timedelta(hours=1)
_LAST_ROUND_SECONDS = 10


class Due(NamedTuple):
    notification: Notification
    report: Report
    slide: Slide


class OutboxSender(threading.Thread, ABC):
    def __init__(
        self,
        target: str,
        database: Database,
        is_ready: ColumnElement[bool],
        answer_seconds: float,
        **about: object,
    ) -> None:
        """`about` names the receiver in the log."""
        super().__init__(name=f"sender {about}", daemon=True)
        self.target, self.is_failing = target, False
        self._database, self._is_ready = database, is_ready
        self._answer_seconds, self._log = answer_seconds, log.bind(**about)
        self._stopping, self._leave_at = threading.Event(), float("inf")

    @abstractmethod
    def send(self, due: Due) -> bool:
        """Tries one, and has `note` called for it. Returns whether to go on to the next."""

    def in_flight(self) -> Collection[int]:
        """The notifications that were tried and are not answered yet."""
        return ()

    def run(self) -> None:
        while not self._stopping.wait(1):
            self._send_due()
        self._send_due()

    def stop(self, *, hurry: bool) -> None:
        """Unless in a hurry, it goes on for as long as the receiver takes what it is given."""
        if hurry:
            self._leave_at = time.monotonic() + _LAST_ROUND_SECONDS
        self._stopping.set()
        self.join(_LAST_ROUND_SECONDS + self._answer_seconds if hurry else None)

    def note(self, due: Due, *, is_taken: bool) -> None:
        notification, tries = due.notification, due.notification.tries + 1
        # A newer message may have taken its place meanwhile, and with it the same id.
        this = (
            Notification.id == notification.id,
            Notification.result_id == notification.result_id,
            Notification.due_at == notification.due_at,
        )
        with self._database.writing.begin() as session:
            if is_taken or tries >= _MAX_TRIES:
                session.execute(delete(Notification).where(*this))
            else:
                later = now() + min(timedelta(seconds=2 ** min(tries, 12)), _LONGEST_PAUSE)
                session.execute(update(Notification).where(*this).values(tries=tries, due_at=later))
        self.is_failing = not is_taken
        if not is_taken:
            event = "a notification failed" if tries < _MAX_TRIES else "a notification is given up"
            self._log.warning(event, slide_id=due.slide.id, tries=tries)

    def _send_due(self) -> None:
        try:
            while time.monotonic() < self._leave_at and (due := self._next()) and self.send(due):
                pass
        except SQLAlchemyError:
            pass  # the loop reports an outage, and the notifications keep

    def _next(self) -> Due | None:
        due = is_due(Notification.due_at, _LONGEST_PAUSE)
        mine = Notification.target == self.target, Notification.id.not_in(self.in_flight())
        query = select(Notification, Result, Slide).select_from(Notification).join(Result)
        query = query.join(Slide, Slide.id == Result.slide_id).where(*mine, due, self._is_ready)
        with self._database.reading() as session:
            first = query.order_by(Notification.due_at, Notification.id).limit(1)
            row = session.execute(first).first()
        return Due(row[0], report_of(row[1]), row[2]) if row else None
