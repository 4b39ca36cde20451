"""`run`: the slides that a person names, to the end."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from stainqc.errors import StainQCError
from stainqc.ingest.file_event import FileEvent
from stainqc.ingest.given import Given, find_given
from stainqc.ingest.manifest import Entry, Manifest
from stainqc.pipeline.fingerprints import judging_fingerprint, measuring_fingerprint
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.report import CORRECTED_FILE, REPORT_FILE, Job, Report, State
from stainqc.pipeline.verdict import rejudged
from stainqc.settings import Settings
from stainqc.store import arrivals, queue
from stainqc.store.deliveries import undelivered_in
from stainqc.store.identities import state_identity
from stainqc.store.models import Forgotten, Slide, Source, now
from stainqc.store.naming import drop_unused_sources, inbox_of, source_for
from stainqc.store.outbox import count_pending
from stainqc.store.queries import report_for
from stainqc.store.results import current_result, report_of

from .assembly import assembled
from .delivery.senders import refuse_circles
from .gate import has_changes
from .intake import take_in, tombstones_of
from .loop import DATABASE_AWAY, Loop
from .requests import pending_requests

# A daemon waits out any outage, but a person is waiting for a `run`.
_PATIENCE_SECONDS = 20
# Counting a large batch is slow, so a progress bar may take only this share of the time.
_COUNTING_DUTY = 1 / 100
_KEPT_FOR_RETRY = {"mpp", "stages", "render"}


class _Planned(NamedTuple):
    plan: Plan
    measuring: str
    judging: str


class Batch:
    def __init__(self, loop: Loop, manifest: Manifest | None = None) -> None:
        self.loop, self.manifest = loop, manifest
        self._plans: dict[tuple[str | None, float | None], tuple[Settings, _Planned]] = {}
        self.size = 0
        self.unreadable: list[str] = []
        """Why some of what was named could not be searched."""
        self.remarks = list(manifest.remarks()) if manifest else []
        """About what was named, for a person to read before the work starts."""

    def finish(self, progress: Callable[[int, int], None] | None = None) -> None:
        """`progress` is told how many slides are still to be judged, and to be finished."""
        loop, moved_at, count_at = self.loop, time.monotonic(), 0.0
        requests = pending_requests(retries=loop.takes_retries).limit(1)
        while not loop.stopping:
            loop.step()
            if not loop.holding:
                moved_at = time.monotonic()
            elif time.monotonic() - moved_at > _PATIENCE_SECONDS:
                raise StainQCError(
                    f"Results cannot be stored: {loop.holding}. Once they can, run this again."
                )
            is_idle = not any(map(loop.dispatcher.busy, Job))
            if is_idle or (progress and time.monotonic() > count_at):
                started = time.thread_time()
                with suppress(*DATABASE_AWAY), loop.database.reading() as session:
                    judge, finish = queue.left_in_batch(session, loop.batch)
                    if progress:
                        progress(judge, finish)
                    if not (
                        judge or finish or session.scalar(requests) or self._is_delivering(session)
                    ):
                        return
                count_at = time.monotonic() + (time.thread_time() - started) / _COUNTING_DUTY
            loop.rest()

    def _is_delivering(self, session: Session) -> bool:
        # In this order, since a delivery that ends leaves a change to be carried out.
        return any(sender.has_work(session) for sender in self.loop.senders) or has_changes(session)

    def reports(self) -> Iterator[Report]:
        with self.loop.database.reading() as session:
            slides = select(Slide).filter_by(batch=self.loop.batch).order_by(Slide.id)
            for slide in session.scalars(slides.execution_options(yield_per=200)):
                yield report_for(session, slide)

    def obstacles(self) -> list[str]:
        """The faults for which slides were left unfinished, or undelivered."""
        with self.loop.database.reading() as session:
            causes = queue.obstacles(session, self.loop.batch)
            undelivered = undelivered_in(session, self.loop.batch, self.loop.settings.deliver)
        return [
            *(f"Left unfinished: {cause}. Mend that, and run this again." for cause in causes),
            *(
                f"Not delivered to {name} ({count:,}): {cause}"
                for name, cause, count in undelivered
            ),
        ]

    def unsent_messages(self) -> int:
        """Ends the sending, and counts what is left."""
        for sender in (senders := self.loop.publisher.senders):
            sender.stop(hurry=False)
        with self.loop.database.reading() as session:
            return count_pending(session, [sender.target for sender in senders])

    def add(self, given: Given, *, prefixed: bool) -> None:
        loop = self.loop
        inboxes = loop.inbox_names
        name = inboxes.get(given.root)
        entries = self.manifest.entries if self.manifest else {}
        with loop.database.writing.begin() as session:
            prefixed = prefixed or bool(name and len(inboxes) > 1)
            source = source_for(session, given.root, name, prefixed=prefixed)
            slides = [
                self._add(
                    session, source, each, given.names_of(each), entries.get(given.root / each.path)
                )
                for each in given.events
            ]
            # The queue serves the newest first, and people expect the first name first.
            for slide in reversed(slides):
                slide.due_at = slide.due_at and now()
            drop_unused_sources(session)
        self.size += len(given.events)
        self.unreadable += given.unreadable
        self.remarks += filter(None, [given.only_results])

    def _add(
        self,
        session: Session,
        source: Source,
        event: FileEvent,
        files: list[Path],
        entry: Entry | None,
    ) -> Slide:
        results = self.loop.results
        if known := [slide for file in files for slide in arrivals.slides_of_file(session, file)]:
            source, event = known[0].source, replace(event, path=os.fsdecode(known[0].path))
        forgotten = delete(Forgotten).where(Forgotten.digest.in_(tombstones_of(source, event)))
        # Synchronizing would go through every slide added so far.
        session.execute(forgotten.execution_options(synchronize_session=False))
        slide = take_in(session, results, source, event)
        assert slide
        if entry:
            state_identity(slide, entry.identity)
        inbox = inbox_of(slide, self.loop.inbox_names)
        settings, plan = self._plan_for(inbox, entry.mpp if entry else None)
        slide.batch = self.loop.batch
        if self.loop.settings.deliver:  # it may have been released before there was a destination
            slide.changed_at = slide.changed_at or now()
        slide.asked = settings.model_dump(
            mode="json", include=_KEPT_FOR_RETRY, exclude_defaults=True
        )
        result = current_result(session, slide)
        if result and slide.finished_at:
            if report := self._without_measuring(report_of(result), results.of(slide.folder), plan):
                self.loop.publisher.revise(session, slide, report, by="run")
            else:
                arrivals.enqueue(slide)
        return slide

    def _without_measuring(self, report: Report, folder: Path, plan: _Planned) -> Report | None:
        """If its findings hold: the report under this run's settings, with work to do pending."""
        if not is_whole(report) or not (folder / REPORT_FILE).exists():
            return None
        if report.fingerprint != plan.judging:
            if report.measuring_fingerprint != plan.measuring:
                return None
            report = rejudged(report, plan.plan)
        if not report.verification.is_done:
            report.verification = report.verification.moved_to("pending")
        if report.corrected.state != "unchanged" and not (folder / CORRECTED_FILE).exists():
            if self.loop.settings.render:
                report.corrected = report.corrected.moved_to("pending")
            elif report.corrected.state != "pruned":
                report.corrected = report.corrected.switched_off()
        return report

    def _plan_for(self, inbox: str | None, mpp: float | None) -> tuple[Settings, _Planned]:
        if (inbox, mpp) not in self._plans:
            settings = self.loop.settings.for_source(inbox)
            settings = settings.model_copy(update={"mpp": mpp or settings.mpp})
            plan = Plan.of(settings)
            planned = _Planned(plan, measuring_fingerprint(plan), judging_fingerprint(plan))
            self._plans[inbox, mpp] = settings, planned
        return self._plans[inbox, mpp]


def is_whole(report: Report) -> bool:
    """Whether the slide was judged with no stage failing."""
    outcomes = [record.outcome for record in report.stages.values()]
    return report.state == State.DONE and "failed" not in outcomes


@contextmanager
def batch_of(
    paths: Iterable[Path],
    out: Path,
    settings: Settings,
    *,
    inline: bool = False,
    manifest: Path | None = None,
    encoding: str | None = None,
) -> Iterator[Batch]:
    """With no paths, the batch holds just the slides whose retry has been requested."""
    found = find_given(paths, Plan.of(settings).sidecars)
    listed = Manifest.read(manifest, found, encoding) if manifest else None
    refuse_circles(settings, out, [given.root for given in found if given.whole_folder])
    with assembled(
        out, settings, [given.root for given in found], batch=True, inline=inline
    ) as loop:
        loop.takes_retries = not found
        batch = Batch(loop, listed)
        several = sum(given.whole_folder for given in found) > 1
        for given in found:
            batch.add(given, prefixed=several and given.whole_folder)
        yield batch
