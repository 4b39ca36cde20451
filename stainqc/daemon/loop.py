"""The only writer: it takes sightings in, gives jobs out and records what comes back."""

import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

import structlog
from sqlalchemy import exc, select
from sqlalchemy.orm import Session

from stainqc.ingest.inbox import Inbox
from stainqc.ingest.sighting import Sighting
from stainqc.pipeline.report import Job, Report
from stainqc.settings import Settings
from stainqc.store import queue
from stainqc.store.database import Database
from stainqc.store.folder import ResultsFolder
from stainqc.store.models import Attempt, Request, Slide, Source, now
from stainqc.store.naming import assign_folder
from stainqc.store.results import current_result, path_of

from . import chores
from .executors import Executor
from .intake import take_in
from .notifications import enqueue_notifications
from .order import Order, Outcome
from .recorder import Recorder

log = structlog.get_logger()

DATABASE_AWAY = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
_IDLE_SECONDS = 1.0
_SIGHTINGS_AT_ONCE = 100
_PRUNE_SECONDS = 3600


@dataclass(frozen=True)
class Ended:
    """A job whose outcome has been committed."""

    order: Order
    outcome: Outcome
    attempt: Attempt
    slide: Slide
    report: Report | None
    """What was published, if anything."""
    is_news: bool
    """The report has a new state or verdict."""


@dataclass
class _Running:
    order: Order
    future: Future[Outcome]
    abandoned: threading.Event


@dataclass
class Loop:
    results: ResultsFolder
    database: Database
    settings: Settings
    executor: Executor
    batch: str | None = None
    """Limits the loop to the slides of one `run`."""
    inboxes: Mapping[int, Inbox] = field(default_factory=dict)
    listeners: Sequence[Callable[[Ended], None]] = ()

    def __post_init__(self) -> None:
        self.stopping = False
        """Set by a signal handler, which must take no lock."""
        self.render_paused = False
        self.beat_at = time.monotonic()
        self._running: list[_Running] = []
        self._sightings: dict[tuple[int, str], Sighting] = {}
        self._wake = threading.Event()
        self.holding = False
        """Results cannot be stored, so finished work waits in memory."""
        self._prune_at = 0.0
        with self.database.writing.begin() as session:
            queue.requeue_interrupted(session)

    def tell(self, source_id: int, sighting: Sighting) -> None:
        """From any thread. Only a slide's latest sighting matters."""
        self._sightings[source_id, sighting.path] = sighting
        self._wake.set()

    def busy(self, job: Job) -> int:
        return sum(running.order.job == job for running in list(self._running))

    def step(self) -> None:
        """Does what is due. While the database is away, finished work waits here, unharmed."""
        self._wake.clear()
        self.beat_at = time.monotonic()
        try:
            self._record_finished()
            self._take_sightings()
            self._serve_requests()
            self._give_out(Job.JUDGE)
            self._give_out(Job.RENDER)
            self._prune()
        except (*DATABASE_AWAY, OSError) as error:
            if not self.holding:
                cause = str(getattr(error, "orig", error))
                log.error("results cannot be stored for now, so work is held", cause=cause)
            self.holding = True
            time.sleep(_IDLE_SECONDS)
        else:
            if self.holding:
                log.info("results can be stored again")
            self.holding = False

    def rest(self) -> None:
        self._wake.wait(_IDLE_SECONDS)

    def stop(self) -> None:
        """Drops running jobs. They go back in the queue now, or else at the next start."""
        for running in self._running:
            running.abandoned.set()
        self.executor.close()
        try:
            self._record_finished()
            with self.database.writing.begin() as session:
                queue.requeue_interrupted(session)
        except (*DATABASE_AWAY, OSError):
            log.warning("the database is away, so unfinished slides are requeued at the next start")

    def _serve_requests(self) -> None:
        with self.database.reading() as session:
            if session.scalar(select(Request.id).limit(1)) is None:
                return
        with self.database.writing.begin() as session:
            served = chores.serve_requests(session, self.results, self.batch)
        for request in served:
            if request.kind == "forget":
                self._abandon(request.slide_id)
        self.database.erase_deleted()
        self._wake.set()

    def _take_sightings(self) -> None:
        # The newest first, so that a backlog does not delay a slide that has just landed.
        count = min(len(self._sightings), _SIGHTINGS_AT_ONCE)
        taken = [self._sightings.popitem() for _ in range(count)]
        if not taken:
            return
        try:
            with self.database.writing.begin() as session:
                for (source_id, _), sighting in reversed(taken):
                    take_in(session, self.results, session.get_one(Source, source_id), sighting)
        except BaseException:
            for key, sighting in reversed(taken):
                self._sightings.setdefault(key, sighting)
            raise
        self._wake.set()

    def _give_out(self, job: Job) -> None:
        absent = [source for source, inbox in self.inboxes.items() if not inbox.available]
        while self.busy(job) < self.executor.capacity(job):
            with self.database.reading() as session:
                slide = queue.next_slide(session, job, self.batch, absent)
            if job == Job.RENDER and self._lacks_room(slide):
                return
            if slide is None:
                return
            self._abandon(slide.id)
            with self.database.writing.begin() as session:
                order = self._order(session, session.get_one(Slide, slide.id), job)
            abandoned = threading.Event()
            future = self.executor.submit(order, abandoned)
            self._running.append(_Running(order, future, abandoned))
            future.add_done_callback(lambda _: self._wake.set())

    def _lacks_room(self, slide: Slide | None) -> bool:
        free_gb = (self.results.free_bytes - (slide.size_bytes if slide else 0)) / 1e9
        paused = free_gb < self.settings.min_free_gb
        if paused and slide and self.batch:  # a `run` cannot wait for someone to make room
            cause = (
                f"Less than min_free_gb ({self.settings.min_free_gb:g} GB) of disk would be left."
            )
            with self.database.writing.begin() as session:
                self._recorder.give_up_render(session, session.get_one(Slide, slide.id), cause)
            self._wake.set()
        elif paused != self.render_paused and not self.batch:
            event = (
                "rendering is paused: the disk is nearly full" if paused else "rendering resumes"
            )
            log.warning(event, free_gb=round(free_gb, 1), min_free_gb=self.settings.min_free_gb)
        self.render_paused = paused
        return paused

    def _order(self, session: Session, slide: Slide, job: Job) -> Order:
        assign_folder(session, slide, self.results)
        assert slide.folder
        result = current_result(session, slide) if job == Job.RENDER else None
        facts = result.report["slide"] if result else {"width": 0, "height": 0}
        return Order(
            job=job,
            attempt_id=queue.start(session, slide, job).id,
            slide_id=slide.id,
            source=slide.source.name,
            folder=slide.folder,
            path=path_of(slide),
            signature=slide.signature,
            settings=self.settings.for_source(slide.source.name),
            judged=self.results.of(slide.folder),
            work=self.results.new_work(),
            threads=self.executor.render_threads,
            deadline_seconds=self.settings.deadline_seconds
            * max(facts["width"] * facts["height"] / 1e9, 1),
            memory_bytes=round(self.settings.memory_gb * 1e9),
        )

    def _abandon(self, slide_id: int) -> None:
        for running in self._running:
            if running.order.slide_id == slide_id:
                running.abandoned.set()

    def _record_finished(self) -> None:
        for running in [running for running in self._running if running.future.done()]:
            try:
                ended = self._record(running.order, running.future.result())
            except OSError as error:
                ended = self._record(running.order, Outcome.of_error(error))
            self._running.remove(running)
            self.results.discard(running.order.work)
            if ended:
                for listener in self.listeners:
                    listener(ended)

    def _record(self, order: Order, outcome: Outcome) -> Ended | None:
        with self.database.writing.begin() as session:
            attempt = session.get(Attempt, order.attempt_id)
            if attempt is None or attempt.finished_at:
                return None  # forgotten meanwhile, or committed just as the database went away
            slide = session.get_one(Slide, order.slide_id)
            verdict, report = slide.verdict, None
            if queue.is_wanted(session, slide, attempt):
                report = self._recorder.record(session, slide, order, outcome)
            else:
                outcome = Outcome("interrupted", "a newer scan or request took its place")
            _close(attempt, slide, outcome)
            is_news = bool(report and (order.job == Job.JUDGE or report.verdict != verdict))
            if is_news:
                enqueue_notifications(session, slide, self.settings.notify)
        return Ended(order, outcome, attempt, slide, report, is_news)

    @property
    def _recorder(self) -> Recorder:
        doubt = {
            source: lambda path, inbox=inbox: inbox.doubt(os.fsdecode(path))
            for source, inbox in self.inboxes.items()
        }
        return Recorder(self.results, self.settings, doubt)

    def _prune(self) -> None:
        days = self.settings.keep_corrected_days
        if days and not self.batch and time.monotonic() >= self._prune_at:
            self._prune_at = time.monotonic() + _PRUNE_SECONDS
            with self.database.writing.begin() as session:
                if chores.prune(session, self.results, days) == chores.HELPING:
                    self._prune_at = 0


def _close(attempt: Attempt, slide: Slide, outcome: Outcome) -> None:
    attempt.finished_at, attempt.outcome, attempt.cause = now(), outcome.ending, outcome.cause
    if report := outcome.report:
        if attempt.job == Job.JUDGE or report.corrected.state == "written":
            attempt.pixels = report.slide.box.width * report.slide.box.height
            attempt.bytes_read = slide.size_bytes
        attempt.bytes_written = report.corrected.size_bytes or 0
