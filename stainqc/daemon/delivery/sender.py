"""Delivers to one destination, so that a dead one delays no other and no verdict."""

import os
import shutil
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path, PurePath

import structlog
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from stainqc.errors import StainQCError
from stainqc.pipeline.report import printable
from stainqc.store.database import Database
from stainqc.store.delivery_queue import DeliveryQueue, DueDelivery, Holder
from stainqc.store.folder import sync_tree
from stainqc.store.models import STAGED, Destination

from .payload_writer import PayloadWriter
from .target import Target

log = structlog.get_logger()

_IDLE_SECONDS = 1.0
# How often a destination with nothing to take is looked at, and at most one that is away.
_CHECK_SECONDS = 20
# A failure is tried again within a minute, unless it was costly: then it gets a share of the time.
_USUAL_PAUSE_SECONDS, _RETRY_DUTY = 60, 1 / 50
# So that thousands of failures do not keep the database busy.
_BETWEEN_FAILURES_SECONDS = 0.1
_LAST_SECONDS = 5


class Sender(threading.Thread):
    def __init__(
        self,
        destination: Destination,
        target: Target,
        writer: PayloadWriter,
        queue: DeliveryQueue,
        database: Database,
        wake_loop: Callable[[], None],
    ) -> None:
        super().__init__(name=f"sender to {destination.name}", daemon=True)
        self.destination = destination.name
        self.fault: str | None = None
        """Why the destination takes nothing, if it does not."""
        self._target, self._writer, self._queue = target, writer, queue
        self._database, self._wake_loop = database, wake_loop
        self._prefix = f".stainqc-{destination.token[:8]}-"
        self._mount_point = target.mount_point
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._check_at, self._pause_seconds, self._needs_sweep = 0.0, _IDLE_SECONDS, True

    def wake(self) -> None:
        self._woken.set()

    def sweep_soon(self) -> None:
        """A forgotten slide may have left a staged copy."""
        self._needs_sweep, self._check_at = True, 0
        self.wake()

    def has_work(self, session: Session) -> bool:
        return self.is_alive() and not self.fault and self._queue.has_due(session)

    def run(self) -> None:
        while not self._stopping.is_set():
            self._woken.clear()
            try:
                if self._take_turn():
                    while not self._stopping.is_set() and self._take_turn():
                        pass
                    self._wake_loop()  # not for each, since it comes by every second anyway
            except SQLAlchemyError:  # the loop reports an outage, and deliveries keep
                self._needs_sweep = True
                self._stopping.wait(_IDLE_SECONDS)
            self._woken.wait(_IDLE_SECONDS)
        self._writer.close()

    def stop(self) -> None:
        """A delivery that is cut short is taken up at the next start."""
        self._stopping.set()
        self.wake()
        self.join(_LAST_SECONDS)

    def _take_turn(self) -> bool:
        """Returns whether a delivery was tried."""
        is_time = time.monotonic() >= self._check_at
        if self.fault and not is_time:
            return False
        with self._database.reading() as session:
            due = self._queue.next(session)
        if not (due or is_time) or not self._is_reachable() or not due:
            return False
        started = time.monotonic()
        try:
            self._deliver(due)
        except SQLAlchemyError:
            raise
        except Exception as error:
            if not self._stopping.is_set():
                self._fail(due, error, time.monotonic() - started)
        return True

    def _is_reachable(self) -> bool:
        fault = None
        try:
            self._target.check()
            if self._needs_sweep:
                self._sweep()
        except SQLAlchemyError:
            raise
        except Exception as error:
            fault = cause_of(error)
        if (fault, self._target.mount_point) != (self.fault, self._mount_point):
            with self._database.writing.begin() as session:
                self._queue.note_destination(session, fault, self._target.mount_point)
        if fault and fault != self.fault:
            log.error("a destination takes no slides", destination=self.destination, cause=fault)
        elif self.fault and not fault:
            log.info("a destination takes slides again", destination=self.destination)
        self._pause_seconds = min(2 * self._pause_seconds, _CHECK_SECONDS) if self.fault else 1
        self.fault, self._mount_point = fault, self._target.mount_point
        self._check_at = time.monotonic() + (self._pause_seconds if fault else _CHECK_SECONDS)
        if fault:
            self._wake_loop()
        return not fault

    def _deliver(self, due: DueDelivery) -> None:
        staging = self._target.staging_root / (self._prefix + due.delivery.token)
        if due.delivery.state != STAGED:
            is_ready = self._stage(due, staging)
        else:
            # One that has begun is finished even if it is held now. It is then recalled.
            is_ready = self._target.is_sealed(staging) and (
                due.is_wanted or self._target.has_begun(staging)
            )
            if not is_ready:
                self._target.check()  # on a share that has just gone, nothing seems to be there
                with self._database.writing.begin() as session:
                    self._queue.unstage(session, due)
        if is_ready:
            self._target.hand_over(staging)
            self._finish(due)
        shutil.rmtree(staging, ignore_errors=True)

    def _stage(self, due: DueDelivery, staging: Path) -> bool:
        """Returns whether a whole copy waits, and the database says so."""
        payload = self._writer.payload_of(due)
        payload.check_source()

        def holder_of(name: PurePath) -> Holder:
            with self._database.reading() as session:
                return self._queue.holder_of(session, due, os.fsencode(name))

        address = self._target.address(payload, holder_of)
        if address.is_there:
            self._finish(due, os.fsencode(address.name))
            return False
        shutil.rmtree(staging, ignore_errors=True)
        try:
            self._writer.write(payload, due, staging, self._stopping)
            payload.check_source()
            name = self._target.seal(staging, address)
            sync_tree(staging)
        except Exception:
            shutil.rmtree(staging, ignore_errors=True)
            raise
        if self._stopping.is_set():  # the lock on the results may have been given up
            return False
        size_bytes = sum(file.stat().st_size for file in staging.rglob("*") if file.is_file())
        with self._database.writing.begin() as session:
            return self._queue.stage(session, due, os.fsencode(name), size_bytes)

    def _finish(self, due: DueDelivery, name: bytes | None = None) -> None:
        with self._database.writing.begin() as session:
            self._queue.finish(session, due, name)
        log.info("delivered", destination=self.destination, slide_id=due.slide.id)

    def _fail(self, due: DueDelivery, error: Exception, seconds: float) -> None:
        cause, delivery = cause_of(error), due.delivery
        pause = min(2 ** min(delivery.tries, 20), max(_USUAL_PAUSE_SECONDS, seconds / _RETRY_DUTY))
        with self._database.writing.begin() as session:
            self._queue.fail(session, due, cause, timedelta(seconds=pause))
        if cause != delivery.cause:
            about = {"destination": self.destination, "slide_id": due.slide.id}
            log.warning("a delivery failed, and will be tried again", **about, cause=cause)
        if delivery.tries:
            self._stopping.wait(_BETWEEN_FAILURES_SECONDS)

    def _sweep(self) -> None:
        """Removes the copies that a crash or a forgotten slide has left."""
        self._needs_sweep = False
        with self._database.reading() as session:
            kept = {self._prefix + token for token in self._queue.staged_tokens(session)}
        for staging in self._target.staging_root.glob(f"{self._prefix}*"):
            if staging.name not in kept:
                shutil.rmtree(staging, ignore_errors=True)


def cause_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        # The staging folder's name would only hide that the cause is one.
        place = str(error.filename2 or error.filename or "").partition("/.stainqc-")[0]
        return printable(f"{error.strerror}: {place}." if place else f"{error.strerror}.")
    if isinstance(error, StainQCError):
        return printable(str(error))
    return printable(f"{type(error).__name__}: {error}.")
