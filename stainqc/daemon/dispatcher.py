"""Gives jobs out, and commits what comes back."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

import structlog
from sqlalchemy.orm import Session

from stainqc.pipeline.report import Job, Report
from stainqc.settings import Settings, validated
from stainqc.store import queue
from stainqc.store.database import Database
from stainqc.store.models import Attempt, Slide, now
from stainqc.store.naming import assign_folder, inbox_of
from stainqc.store.results import current_result, path_of

from .notifications import enqueue_notifications
from .recorder import Recorder
from .workers.executors import Executor
from .workers.order import Order, Outcome

log = structlog.get_logger()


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


@dataclass(frozen=True)
class _Running:
    order: Order
    future: Future[Outcome]
    abandoned: threading.Event


@dataclass
class Dispatcher:
    database: Database
    executor: Executor
    recorder: Recorder
    inbox_names: Mapping[Path, str]
    batch: str | None
    wake: Callable[[], None]
    render_paused: bool = False
    _running: list[_Running] = field(default_factory=list)

    def busy(self, job: Job) -> int:
        return sum(running.order.job == job for running in list(self._running))

    def give_out(self, job: Job, absent_sources: Collection[int]) -> None:
        while self.busy(job) < self.executor.capacity(job):
            with self.database.reading() as session:
                slide = queue.next_slide(session, job, self.batch, absent_sources)
            if (job == Job.RENDER and self._lacks_room(slide)) or slide is None:
                return
            self.abandon(slide.id)
            with self.database.writing.begin() as session:
                order = self._order(session, session.get_one(Slide, slide.id), job)
            abandoned = threading.Event()
            future = self.executor.submit(order, abandoned)
            self._running.append(_Running(order, future, abandoned))
            future.add_done_callback(lambda _: self.wake())

    def abandon(self, slide_id: int | None = None) -> None:
        """Drops a slide's running jobs, or all of them."""
        for running in self._running:
            if slide_id in (None, running.order.slide_id):
                running.abandoned.set()

    def collect(self) -> Iterator[Ended]:
        """A job stays here until its outcome is committed, so an outage loses nothing."""
        for running in [running for running in self._running if running.future.done()]:
            try:
                ended = self._commit(running.order, running.future.result())
            except OSError as error:
                ended = self._commit(running.order, Outcome.of_error(error))
            if ended and ended.outcome.ending == "stale":
                self.executor.renew()
            self._running.remove(running)
            self.recorder.results.discard(running.order.work)
            if ended:
                yield ended

    def _lacks_room(self, slide: Slide | None) -> bool:
        floor_gb = self.recorder.settings.min_free_gb
        free_gb = (self.recorder.results.free_bytes - (slide.size_bytes if slide else 0)) / 1e9
        paused = free_gb < floor_gb
        if paused and slide and self.batch:  # a `run` cannot wait for someone to make room
            cause = f"Less than min_free_gb ({floor_gb:g} GB) of disk would be left."
            with self.database.writing.begin() as session:
                self.recorder.give_up_render(session, session.get_one(Slide, slide.id), cause)
            self.wake()
        elif paused != self.render_paused and not self.batch:
            event = (
                "rendering is paused: the disk is nearly full" if paused else "rendering resumes"
            )
            log.warning(event, free_gb=round(free_gb, 1), min_free_gb=floor_gb)
        self.render_paused = paused
        return paused

    def _order(self, session: Session, slide: Slide, job: Job) -> Order:
        results, settings = self.recorder.results, self.recorder.settings
        folder = assign_folder(session, slide, results)
        gigapixels = 0
        if job == Job.RENDER and (result := current_result(session, slide)):
            gigapixels = result.report["slide"]["width"] * result.report["slide"]["height"] / 1e9
        own = settings.for_source(inbox_of(slide, self.inbox_names))
        if slide.source_id not in self.recorder.inboxes:
            own = validated(Settings, dict(own) | slide.asked)
        return Order(
            job=job,
            attempt_id=queue.start(session, slide, job).id,
            slide_id=slide.id,
            source=slide.source.name,
            folder=folder,
            path=path_of(slide),
            signature=slide.signature,
            settings=own,
            judged=results.of(folder),
            work=results.new_work(),
            threads=self.executor.render_threads,
            deadline_seconds=settings.deadline_seconds * max(gigapixels, 1),
            memory_bytes=round(settings.memory_gb * 1e9),
        )

    def _commit(self, order: Order, outcome: Outcome) -> Ended | None:
        with self.database.writing.begin() as session:
            attempt = session.get(Attempt, order.attempt_id)
            if attempt is None or attempt.finished_at:
                return None  # forgotten meanwhile, or committed just as the database went away
            slide = session.get_one(Slide, order.slide_id, with_for_update={"of": Slide})
            verdict, report = slide.verdict, None
            if queue.is_wanted(session, slide, attempt):
                report = self.recorder.record(session, slide, order, outcome)
            else:
                outcome = Outcome("interrupted", "a newer scan or request took its place")
            _close(attempt, slide, outcome)
            is_news = bool(report and (order.job == Job.JUDGE or report.verdict != verdict))
            if is_news:
                enqueue_notifications(session, slide, self.recorder.settings.notify)
        return Ended(order, outcome, attempt, slide, report, is_news)


def _close(attempt: Attempt, slide: Slide, outcome: Outcome) -> None:
    attempt.finished_at, attempt.outcome, attempt.cause = now(), outcome.ending, outcome.cause
    if report := outcome.report:
        if attempt.job == Job.JUDGE or report.corrected.state == "written":
            attempt.pixels = report.slide.box.width * report.slide.box.height
            attempt.bytes_read = slide.size_bytes
        attempt.bytes_written = report.corrected.size_bytes or 0
