"""`run`: the slides that a person names, to the end."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from stainqc.ingest.given import Given, find_given
from stainqc.ingest.sighting import Sighting
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.report import CORRECTED_FILE, REPORT_FILE, Corrected, Job, Report, State
from stainqc.settings import Settings
from stainqc.store import arrivals, queue
from stainqc.store.models import Forgotten, Request, Slide, Source, now
from stainqc.store.naming import source_for
from stainqc.store.queries import report_for
from stainqc.store.results import current_result, report_of

from .assembly import assembled
from .intake import amend, take_in
from .loop import DATABASE_AWAY, Loop


class Batch:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.size = 0

    def finish(self, progress: Callable[[int, int], None] = lambda *_: None) -> None:
        """`progress` is told how many slides are still to be judged, and to be rendered."""
        loop = self.loop
        while not loop.stopping:
            loop.step()
            with suppress(*DATABASE_AWAY), loop.database.reading() as session:
                judge, render = (queue.backlog(session, job, loop.batch)[0] for job in Job)
                progress(judge, render)
                if not (judge or render or session.scalar(select(Request.id).limit(1))):
                    return
            loop.rest()

    def reports(self) -> Iterator[Report]:
        with self.loop.database.reading() as session:
            slides = select(Slide).filter_by(batch=self.loop.batch).order_by(Slide.id)
            for slide in session.scalars(slides.execution_options(yield_per=200)):
                yield report_for(session, slide)

    def add(self, given: Given, *, prefixed: bool) -> None:
        loop = self.loop
        inboxes = {inbox.path.resolve(): name for name, inbox in loop.settings.inbox.items()}
        name = inboxes.get(given.root)
        with loop.database.writing.begin() as session:
            prefixed = prefixed or bool(name and len(inboxes) > 1)
            source = source_for(session, given.root, name, prefixed=prefixed)
            fingerprint = Plan.of(loop.settings.for_source(source.name)).fingerprint
            # The queue serves the newest first, and people expect the first name first.
            slides = [self._add(session, source, each, fingerprint) for each in given.sightings]
            for slide in reversed(slides):
                slide.due_at = slide.due_at and now()
        self.size += len(given.sightings)

    def _add(self, session: Session, source: Source, sighting: Sighting, fingerprint: str) -> Slide:
        results = self.loop.results
        tombstone = arrivals.tombstone(source.id, os.fsencode(sighting.path), str(sighting.stamp))
        session.execute(delete(Forgotten).filter_by(digest=tombstone.digest))
        slide = take_in(session, results, source, sighting)
        assert slide
        slide.batch = self.loop.batch
        result = current_result(session, slide)
        if result is None or slide.finished_at is None:
            return slide
        report, folder = report_of(result), results.of(slide.folder)
        if (
            not is_whole(report)
            or report.fingerprint != fingerprint
            or not (folder / REPORT_FILE).exists()
        ):
            arrivals.enqueue(slide)
        elif report.corrected.state != "unchanged" and not (folder / CORRECTED_FILE).exists():
            if self.loop.settings.render:
                report.corrected = Corrected(state="pending")
            elif report.corrected.state != "pruned":
                report.corrected = Corrected.switched_off()
            amend(results, slide, result, report)
        return slide


def is_whole(report: Report) -> bool:
    """Whether the slide was judged with no stage failing."""
    outcomes = [record.outcome for record in report.stages.values()]
    return report.state == State.DONE and "failed" not in outcomes


@contextmanager
def batch_of(
    paths: Iterable[Path], out: Path, settings: Settings, *, inline: bool = False
) -> Iterator[Batch]:
    """With no paths, the batch holds just the slides whose retry has been requested."""
    found = find_given(paths, Plan.of(settings).sidecars)
    with assembled(
        out, settings, [given.root for given in found], batch=True, inline=inline
    ) as loop:
        batch = Batch(loop)
        several = sum(given.whole_folder for given in found) > 1
        for given in found:
            batch.add(given, prefixed=several and given.whole_folder)
        yield batch
