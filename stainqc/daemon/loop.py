"""The only writer. Each step records finished jobs, takes file events in and gives jobs out."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from queue import Empty, SimpleQueue

import structlog
from sqlalchemy import exc

from stainqc.errors import StainQCError
from stainqc.ingest.file_event import FileEvent
from stainqc.ingest.inbox import Inbox
from stainqc.ingest.place import Place
from stainqc.pipeline.report import Job
from stainqc.settings import Settings
from stainqc.store import queue
from stainqc.store.database import Database
from stainqc.store.models import Source
from stainqc.store.results import REPORT_OUTDATED, catch_up_reports

from .delivery.senders import senders_for
from .dispatcher import Dispatcher, Ended
from .gate import Gate
from .intake import take_in
from .pruning import Pruner
from .publisher import Publisher
from .recorder import Recorder
from .requests import pending_requests, serve_chunk
from .workers.executors import Executor

log = structlog.get_logger()

DATABASE_AWAY = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
_IDLE_SECONDS = 1.0
_EVENTS_AT_ONCE = 100


class Loop:
    def __init__(
        self,
        publisher: Publisher,
        database: Database,
        settings: Settings,
        executor: Executor,
        batch: str | None = None,
    ) -> None:
        """`batch` limits the loop to the slides of one `run`."""
        self.publisher, self.results = publisher, publisher.results
        self.database, self.settings = database, settings
        self.executor, self.batch = executor, batch
        self.inboxes: dict[int, Inbox] = {}
        # Once, because following a link on a hung share would stop the loop.
        self.inbox_names = settings.inbox_names()
        self.listeners: list[Callable[[Ended], None]] = []
        self.takes_retries = True
        self.stopping = False
        self.holding: str | None = None
        """Why results cannot be stored for now, so that finished work waits."""
        self.held_up = 0
        """How many slides wait for a fault of the machine to be mended."""
        self.beat_at = time.monotonic()
        self._places: dict[int, Place] = {}
        self._events: dict[tuple[int, str], FileEvent] = {}
        # Unlike an Event, it may be used in a signal handler.
        self._wakings = SimpleQueue[None]()
        days = None if batch else settings.keep_corrected_days
        takers = [name for name, own in settings.deliver.items() if own.what == "corrected"]
        self._pruner = Pruner(database, self.results, days, takers) if days else None
        recorder = Recorder(publisher, settings, self.inboxes, can_wait=not batch)
        self.dispatcher = Dispatcher(
            database, executor, recorder, self.inbox_names, batch, self._wake
        )
        with database.writing.begin() as session:
            queue.requeue_interrupted(session)
            queue.requeue_held_up(session)
        self._gate = Gate(database, publisher, settings, batch)
        self.senders = senders_for(settings, self.results, database, executor, batch, self._wake)
        for sender in self.senders:
            sender.start()

    def tell(self, source_id: int, event: FileEvent) -> None:
        """From any thread. Only a slide's latest event matters."""
        self._events[source_id, event.path] = event
        self._wake()

    def ask_to_stop(self) -> None:
        """Safe in a signal handler."""
        self.stopping = True
        self._wake()

    def step(self) -> None:
        self.beat_at = time.monotonic()
        try:
            self._refuse_deleted_results()
            self._collect()
            self._take_events()
            self.results.check_writable()
            self._serve_requests()
            self._settle_changes()
            self._save_places()
            self._count_held_up()
            absent = [source for source, inbox in self.inboxes.items() if not inbox.answers]
            self.dispatcher.give_out(absent)
            if self._pruner:
                self._pruner.prune_if_due()
        except (*DATABASE_AWAY, OSError) as error:
            cause = str(getattr(error, "orig", error))
            if not self.holding:
                log.error("results cannot be stored for now, so work is held", cause=cause)
            self.holding = cause
            if isinstance(error, DATABASE_AWAY):
                self.database.reconnect()
            time.sleep(_IDLE_SECONDS)
        else:
            if self.holding:
                log.info("results can be stored again")
            self.holding = None

    def rest(self) -> None:
        with suppress(Empty):
            self._wakings.get(timeout=_IDLE_SECONDS)
            for _ in range(self._wakings.qsize()):
                self._wakings.get_nowait()

    def stop(self) -> None:
        """Drops running jobs. They go back in the queue now, or else at the next start."""
        self.dispatcher.abandon()
        self.executor.close()
        for sender in self.senders:
            sender.stop()
        try:
            if not self._results_were_deleted():
                self._collect()
                with self.database.writing.begin() as session:
                    queue.requeue_interrupted(session)
                self._gate.settle_chunk()
        except (*DATABASE_AWAY, OSError):
            log.warning("the database is away, so unfinished slides are requeued at the next start")

    def _wake(self) -> None:
        self._wakings.put(None)

    def _results_were_deleted(self) -> bool:
        return self.results.lock_is_lost or self.database.was_deleted

    def _refuse_deleted_results(self) -> None:
        if self._results_were_deleted():
            cause = (
                f"The results in {self.results.root}, or their database, were deleted, moved or "
                "unmounted while stainqc was writing to them, so it has stopped."
            )
            log.error("the results are gone", cause=cause)
            raise StainQCError(cause)

    def _save_places(self) -> None:
        for source_id, inbox in self.inboxes.items():
            if (place := inbox.place) and place != self._places.get(source_id):
                with self.database.writing.begin() as session:
                    session.get_one(Source, source_id).place = asdict(place)
                self._places[source_id] = place

    def _count_held_up(self) -> None:
        with self.database.reading() as session:
            obstacles = queue.obstacles(session)
        self.held_up = sum(obstacles.values())
        if REPORT_OUTDATED in obstacles:
            with self.database.writing.begin() as session:
                catch_up_reports(session, self.results)

    def _collect(self) -> None:
        for ended in self.dispatcher.collect():
            for listener in self.listeners:
                listener(ended)
            if ended.order.job == Job.RENDER:
                self._wake_senders()

    def _settle_changes(self) -> None:
        if self._gate.settle_chunk():
            self._wake_senders()
            if self._gate.is_behind and self.batch:  # a daemon rests, so that the page can write
                self._wake()

    def _wake_senders(self) -> None:
        for sender in self.senders:
            sender.wake()

    def _take_events(self) -> None:
        # The newest first, so that a backlog does not delay a slide that has just landed.
        count = min(len(self._events), _EVENTS_AT_ONCE)
        taken = [self._events.popitem() for _ in range(count)][::-1]
        if not taken:
            return
        try:
            with self.database.writing.begin() as session:
                for (source_id, _), event in taken:
                    take_in(session, self.results, session.get_one(Source, source_id), event)
        except BaseException:
            for key, event in taken:
                self._events.setdefault(key, event)
            raise
        self._wake()

    def _serve_requests(self) -> None:
        pending = pending_requests(retries=self.takes_retries)
        with self.database.reading() as session:
            if session.scalar(pending.limit(1)) is None:
                return
        served = serve_chunk(self.database, self.publisher, pending, self.batch, self.inboxes)
        for request in served:
            if request.kind == "forget":
                self.dispatcher.abandon(request.slide_id)
                for sender in self.senders:
                    sender.sweep_soon()
        self._wake()
