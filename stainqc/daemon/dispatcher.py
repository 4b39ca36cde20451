"""Gives jobs out, and commits what comes back."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

import structlog
from sqlalchemy import select
from sqlalchemy.orm import Session

from stainqc.ingest.edits import JudgedScan
from stainqc.pipeline.report import Identity, Job, Report
from stainqc.settings import Settings, validated
from stainqc.store import queue
from stainqc.store.database import Database
from stainqc.store.models import Attempt, Result, Slide, now
from stainqc.store.naming import assign_folder, inbox_of
from stainqc.store.results import current_result, path_of, report_of

from .recorder import Recorder
from .workers.executors import Executor
from .workers.order import FAULTS, MACHINE_FAULTS, Order, Outcome

log = structlog.get_logger()

# After a fault of the machine, so that a backlog does not race through it slide by slide.
_REST_SECONDS = 0.5


@dataclass(frozen=True)
class Ended:
    """A job whose outcome has been committed."""

    order: Order
    outcome: Outcome
    attempt: Attempt
    slide: Slide
    report: Report | None
    """What was published, if anything."""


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
    _resting_until: dict[bool, float] = field(default_factory=dict)
    """By whether it is judging that rests."""

    def busy(self, job: Job) -> int:
        return sum(running.order.job == job for running in list(self._running))

    def give_out(self, absent_sources: Collection[int]) -> None:
        scope = queue.Scope(self.batch, absent_sources, self.recorder.longest_pause)
        for lane in ((Job.JUDGE,), (Job.VERIFY, Job.RENDER)):
            if time.monotonic() < self._resting_until.get(lane[0] == Job.JUDGE, 0):
                continue
            while sum(map(self.busy, lane)) < self.executor.capacity(lane[0]):
                if (chosen := self._next(lane, scope)) is None:
                    break
                self._start(*chosen)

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
                _log(ended)
                yield ended

    def _next(self, lane: Sequence[Job], scope: queue.Scope) -> tuple[Job, Slide] | None:
        found = []
        for job in reversed(lane):  # whether renders go on decides what is verified apart
            with self.database.reading() as session:
                slide = queue.next_slide(session, job, scope, renders=not self.render_paused)
            if not (job == Job.RENDER and self._lacks_room(slide)) and slide:
                found.append((job, slide))
        return max(found, key=lambda each: each[1].due_at or now(), default=None)

    def _start(self, job: Job, slide: Slide) -> None:
        self.abandon(slide.id)
        with self.database.writing.begin() as session:
            order = self._order(session, session.get_one(Slide, slide.id), job)
        abandoned = threading.Event()
        future = self.executor.submit(order, abandoned)
        self._running.append(_Running(order, future, abandoned))
        future.add_done_callback(lambda _: self.wake())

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
        result = None if job == Job.JUDGE else current_result(session, slide)
        report = report_of(result) if result else None
        pixels = report.slide.box.width * report.slide.box.height if report else 0
        verifies = slide.verification == "pending"
        own = settings.for_source(inbox_of(slide, self.inbox_names))
        if slide.source_id not in self.recorder.inboxes:
            own = validated(Settings, dict(own) | slide.asked)
        elif slide.retried_at and (mpp := slide.asked.get("mpp")):
            own = own.model_copy(update={"mpp": mpp})
        return Order(
            job=job,
            attempt_id=queue.start(session, slide, job).id,
            slide_id=slide.id,
            source=slide.source.name,
            folder=folder,
            path=path_of(slide),
            signature=slide.signature,
            stamp=slide.stamp,
            report=report,
            verifies=verifies,
            earlier_scans=_judged_scans(session, slide) if slide.edits and not result else (),
            settings=own,
            judged=results.of(folder),
            work=results.new_work(),
            threads=self.executor.threads(len(self._running)),
            deadline_seconds=settings.deadline_for(pixels),
            memory_bytes=settings.memory_bytes,
            stated=Identity(**slide.stated) if slide.stated else None,
        )

    def _commit(self, order: Order, outcome: Outcome) -> Ended | None:
        with self.database.writing.begin() as session:
            attempt = session.get(Attempt, order.attempt_id)
            if attempt is None or attempt.finished_at:
                return None  # forgotten meanwhile, or committed just as the database went away
            slide = session.get_one(Slide, order.slide_id, with_for_update={"of": Slide})
            report = None
            if queue.is_wanted(session, slide, attempt):
                report = self.recorder.record(session, slide, order, outcome)
            else:
                outcome = Outcome("interrupted", "a newer scan or request took its place")
            _close(attempt, slide, outcome)
            if outcome.ending in ("unavailable", "disk_full"):
                queue.drop_repeats(session, attempt)
                self._resting_until[order.job == Job.JUDGE] = time.monotonic() + _REST_SECONDS
        return Ended(order, outcome, attempt, slide, report)


def _judged_scans(session: Session, slide: Slide) -> tuple[JudgedScan, ...]:
    results = session.scalars(select(Result).filter_by(slide_id=slide.id).order_by(Result.id))
    return tuple(
        JudgedScan(result.signature, result.content, result.edits)
        for result in results
        if result.report["verdict"]
    )


def _log(ended: Ended) -> None:
    report, order = ended.report, ended.order
    about = log.bind(slide=ended.slide.name, slide_id=order.slide_id, source=order.source)
    if ended.outcome.ending in (*FAULTS, *MACHINE_FAULTS):
        about.warning("attempt failed", job=order.job, cause=ended.outcome.cause)
    if report and order.job == Job.JUDGE:
        about.info("judged", state=report.state, verdict=report.verdict, reasons=report.reasons)
    elif report and order.job == Job.VERIFY:
        about.info("verified", **report.verification.model_dump(exclude_none=True))
    elif report:
        corrected = report.corrected.model_dump(exclude_none=True, exclude={"fingerprint"})
        about.info("corrected", **corrected, verification=report.verification.state)


def _close(attempt: Attempt, slide: Slide, outcome: Outcome) -> None:
    attempt.finished_at, attempt.outcome, attempt.cause = now(), outcome.ending, outcome.cause
    if report := outcome.report:
        if attempt.job != Job.RENDER or report.corrected.state == "written":
            attempt.pixels = report.slide.box.width * report.slide.box.height
            attempt.bytes_read = slide.size_bytes
        if attempt.job == Job.RENDER:
            attempt.bytes_written = report.corrected.size_bytes or 0
