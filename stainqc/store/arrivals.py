"""What a change in a slide's files means for the database."""

import hashlib
import os
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from stainqc.ingest.signature import signature_if_there
from stainqc.pipeline.report import State, printable

from .decisions import LINKER, standing_link, undo
from .models import Slide, Source, now
from .results import REPORT_OUTDATED, apply_result, current_result, path_of


def slide_at(session: Session, source: Source, path: str) -> Slide | None:
    return session.scalar(select(Slide).filter_by(source_id=source.id, path=os.fsencode(path)))


def slides_of_file(session: Session, file: Path) -> list[Slide]:
    """Under any source: the same file can be reached from a folder and from its parent."""
    roots = {os.fsencode(parent): parent for parent in file.parents}
    sources = session.scalars(select(Source).where(Source.root.in_(roots))).all()
    found = (slide_at(session, each, str(file.relative_to(roots[each.root]))) for each in sources)
    return [slide for slide in found if slide]


def is_as_judged(slide: Slide) -> bool:
    """Whether the slide's files are still the ones that got its verdict."""
    return bool(slide.verdict) and signature_if_there(path_of(slide)) == slide.signature


def move(slide: Slide, source: Source, path: str) -> None:
    slide.source, slide.path, slide.name = source, os.fsencode(path), printable(path)


def remove(session: Session, slide: Slide) -> None:
    """A scan that it superseded goes to its own rescan, or else gets its ruling back."""
    for earlier in session.scalars(select(Slide).filter_by(rescanned_as=slide.id)).all():
        if not slide.rescanned_as and (link := standing_link(session, earlier)):
            undo(session, earlier, link, LINKER)
        earlier.rescanned_as = slide.rescanned_as
    session.flush()
    session.delete(slide)
    session.flush()


def new_slide(session: Session, source: Source, path: str) -> Slide:
    slide = Slide(source_id=source.id, path=os.fsencode(path), name=printable(path))
    session.add(slide)
    session.flush()
    return slide


def await_files(slide: Slide) -> None:
    """The slide's files are changing, so whatever was known of them no longer holds."""
    if slide.state != State.WAITING:
        slide.arrived_at = now()
    slide.state, slide.stamp, slide.signature = State.WAITING, None, None
    slide.due_at = None
    _drop_summary(slide)


def enqueue(slide: Slide) -> None:
    slide.state, slide.failures, slide.due_at = State.QUEUED, 0, now()
    _drop_summary(slide)


def disown_result(session: Session, slide: Slide) -> None:
    """The files are another scan, though their signature is the same."""
    if result := current_result(session, slide):
        result.signature = None
    slide.decision = slide.rescanned_as = None
    slide.arrived_at = slide.quiet_at = now()
    enqueue(slide)


def hold_up(slide: Slide, obstacle: str) -> None:
    """A fault of the machine. The slide keeps its result, if it has one."""
    slide.obstacle = obstacle
    if slide.finished_at is None:
        slide.reason = f"It waits for a fault of the machine to be mended: {obstacle}."


def release(slide: Slide) -> None:
    if slide.obstacle != REPORT_OUTDATED:
        slide.obstacle = None


def _drop_summary(slide: Slide) -> None:
    slide.verdict = slide.reason = slide.verification = slide.corrected = slide.finished_at = None


def mark_gone(session: Session, slide: Slide) -> None:
    """A slide that was judged keeps its result; one that never was leaves no trace."""
    result = current_result(session, slide)
    if result is None:
        remove(session, slide)
        return
    slide.stamp = None
    release(slide)
    if slide.finished_at is None:
        apply_result(slide, result)


def earlier_name(session: Session, slide: Slide, signature: str) -> Slide | None:
    """The judged slide that this new one is, if the same files have left their old place."""
    twins = select(Slide).where(Slide.signature == signature, Slide.id != slide.id).limit(20)
    for twin in session.scalars(twins):
        moved = twin.source_id == slide.source_id and not os.path.exists(path_of(twin))
        if moved and twin.state == State.DONE:
            return twin
    return None


def tombstones(source_id: int, path: bytes, stamp: str, signature: str | None) -> list[str]:
    """Digests that know a forgotten file again: at first sight, and under another name."""
    size_and_time = ":".join(stamp.split(":")[:2])
    keys = [f"{source_id}:{size_and_time}:".encode() + path]
    keys += [f"{source_id}:{signature}".encode()] if signature else []
    return [hashlib.sha256(key).hexdigest() for key in keys]
