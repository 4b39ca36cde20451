"""The queue of jobs, which is the slides table seen by state."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session

from stainqc.pipeline.report import Job, State

from .models import IN_PROGRESS, Attempt, Slide, now

RENDERING = "rendering"
# A waiting slide has a due time only when it was found incomplete and gets a last look.
_READY = {
    Job.JUDGE: (Slide.state == State.QUEUED, Slide.state == State.WAITING),
    Job.RENDER: (Slide.corrected == "pending",),
}
_UNFINISHED = {
    Job.JUDGE: Slide.state.in_(IN_PROGRESS),
    Job.RENDER: Slide.corrected.in_(("pending", RENDERING)),
}


def next_slide(
    session: Session, job: Job, batch: str | None, absent_sources: Collection[int]
) -> Slide | None:
    """The newest first: its glass is still at hand, and a backlog must not delay it."""
    for ready in _READY[job]:
        query = select(Slide).where(ready, Slide.due_at <= now(), *_in_batch(batch))
        if absent_sources:
            query = query.where(Slide.source_id.not_in(absent_sources))
        if slide := session.scalar(query.order_by(Slide.due_at.desc()).limit(1)):
            return slide
    return None


def start(session: Session, slide: Slide, job: Job) -> Attempt:
    if job == Job.JUDGE:
        slide.state = State.RUNNING
    else:
        slide.corrected = RENDERING
    attempt = Attempt(slide_id=slide.id, job=job)
    session.add(attempt)
    session.flush()
    return attempt


def is_wanted(session: Session, slide: Slide, attempt: Attempt) -> bool:
    """False once a new scan or a request has taken the slide out of this attempt's hands."""
    running = (
        slide.state == State.RUNNING if attempt.job == Job.JUDGE else slide.corrected == RENDERING
    )
    latest = session.scalar(select(func.max(Attempt.id)).filter_by(slide_id=slide.id))
    return running and attempt.id == latest


def last_outcome(session: Session, slide: Slide, job: Job) -> str | None:
    ended = (
        select(Attempt.outcome)
        .filter_by(slide_id=slide.id, job=job)
        .where(Attempt.outcome.is_not(None))
    )
    return session.scalar(ended.order_by(Attempt.id.desc()).limit(1))


def put_back(slide: Slide, job: Job, due_at: datetime) -> None:
    if job == Job.JUDGE:
        slide.state = State.QUEUED
    else:
        slide.corrected = "pending"
    slide.due_at = due_at


def requeue_interrupted(session: Session) -> None:
    """Jobs that were running when the daemon stopped cost their slides nothing."""
    for job, running in (
        (Job.JUDGE, Slide.state == State.RUNNING),
        (Job.RENDER, Slide.corrected == RENDERING),
    ):
        for slide in session.scalars(select(Slide).where(running)):
            put_back(slide, job, now())
    unfinished = update(Attempt).where(Attempt.finished_at.is_(None))
    session.execute(unfinished.values(finished_at=now(), outcome="interrupted"))


def backlog(session: Session, job: Job, batch: str | None = None) -> tuple[int, datetime | None]:
    """How many slides await this job or are in it, and since when the oldest has."""
    since = Slide.arrived_at if job == Job.JUDGE else Slide.finished_at
    query = select(func.count(), func.min(since)).where(_UNFINISHED[job], *_in_batch(batch))
    count, oldest = session.execute(query).one()
    return count, oldest


def _in_batch(batch: str | None) -> list[ColumnElement[bool]]:
    return [Slide.batch == batch] if batch else []
