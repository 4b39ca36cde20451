"""From a change in a slide's files to its place in the queue."""

import os
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from stainqc.ingest.file_event import FileEvent
from stainqc.ingest.signature import content_of
from stainqc.pipeline.report import SlideFacts, State
from stainqc.store import arrivals
from stainqc.store.folder import ResultsFolder
from stainqc.store.models import IN_PROGRESS, Forgotten, Result, Slide, Source, now
from stainqc.store.results import (
    amend,
    apply_result,
    current_result,
    last_content,
    path_of,
    recheck_if_touched,
    report_of,
)

# Earlier versions ended the sentence otherwise.
_GONE = "The source is gone"
SOURCE_GONE = f"{_GONE}: it was moved or deleted before it had been read whole."


def take_in(
    session: Session, results: ResultsFolder, source: Source, event: FileEvent
) -> Slide | None:
    slide, stamp = arrivals.slide_at(session, source, event.path), event.stamp
    if stamp is None:
        if slide:
            arrivals.mark_gone(session, slide)
        return None
    if not (slide and slide.folder) and session.scalar(
        select(Forgotten).where(Forgotten.digest.in_(tombstones_of(source, event))).limit(1)
    ):
        if slide:
            arrivals.remove(session, slide)
        return None
    slide = slide or _adopt_or_add(session, source, event)
    if event.signature is None:
        # A new owner or a remount moves the stamp too, and must not unsettle a whole archive.
        if slide.size_bytes != stamp.size_bytes:
            arrivals.await_files(slide)
        if event.obstacle:
            arrivals.hold_up(slide, event.obstacle)
        return slide
    slide = _follow_rename(session, results, slide, event)
    arrivals.release(slide)
    touched = slide.stamp not in (None, str(stamp))
    slide.stamp, slide.size_bytes = str(stamp), stamp.size_bytes
    files, result = (event.signature, stamp.edits), current_result(session, slide)
    if slide.state in (State.QUEUED, State.RUNNING) and (slide.signature, slide.edits) == files:
        return slide
    # Gaps in a damaged file can be filled, and a locked one opened, with no other sign.
    mended = touched and slide.state in (State.DAMAGED, State.FAILED)
    if result and (result.signature, result.edits) == files and not mended:
        _resume(results, slide, result)
        return slide
    slide.asked = {}
    if slide.state not in IN_PROGRESS:
        slide.arrived_at = event.first_seen
    if result and result.signature != event.signature and not _stays_held(session, slide):
        slide.decision = slide.rescanned_as = None
    (slide.signature, slide.edits), slide.quiet_at = files, now()
    arrivals.enqueue(slide)
    # Its place is by when it landed. A large backlog is still being taken in long after that.
    slide.due_at = min(event.first_seen, datetime.fromtimestamp(stamp.changed_ns / 1e9, UTC))
    return slide


def tombstones_of(source: Source, event: FileEvent) -> list[str]:
    path = os.fsencode(event.path)
    return arrivals.tombstones(source.id, path, str(event.stamp), event.signature)


def _stays_held(session: Session, slide: Slide) -> bool:
    """A scan that was rejected or superseded is not freed by being touched or copied in again."""
    if not (slide.rescanned_as or slide.decision == "rescan"):
        return False
    try:
        return content_of(path_of(slide)) == last_content(session, slide)
    except OSError:  # the next search finds it if it is there
        return True


def _adopt_or_add(session: Session, source: Source, event: FileEvent) -> Slide:
    file = Path(os.fsdecode(source.root), event.path)
    if known := arrivals.slides_of_file(session, file):
        arrivals.move(known[0], source, event.path)
        return known[0]
    slide = arrivals.new_slide(session, source, event.path)
    slide.arrived_at = event.first_seen
    return slide


def _resume(results: ResultsFolder, slide: Slide, result: Result) -> None:
    report = report_of(result)
    if (report.corrected.cause or "").startswith(_GONE):
        report.corrected = report.corrected.moved_to("pending")
    if (report.verification.cause or "").startswith(_GONE):
        report.verification = report.verification.moved_to("pending")
    if report != report_of(result):
        amend(results, slide, result, report)
    elif slide.finished_at is None:
        apply_result(slide, result)
    else:
        recheck_if_touched(slide)


def _follow_rename(
    session: Session, results: ResultsFolder, slide: Slide, event: FileEvent
) -> Slide:
    assert event.signature
    twin = None if slide.folder else arrivals.earlier_name(session, slide, event.signature)
    if twin is None or (result := current_result(session, twin)) is None:
        return slide
    arrivals.remove(session, slide)
    arrivals.move(twin, twin.source, event.path)
    report, named = report_of(result), SlideFacts.named(path_of(twin))
    report.slide.name, report.slide.path = named.name, named.path
    amend(results, twin, result, report)
    if report.identity:  # which the new name may change
        arrivals.enqueue(twin)
    return twin
