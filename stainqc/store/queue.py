"""The queue of jobs, which is the slides table seen by state."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from stainqc.pipeline.report import Job, State

from .arrivals import release
from .models import IN_PROGRESS, RENDERING, VERIFYING, Attempt, Slide, is_due, now

# A waiting slide has a due time only when it was found incomplete and gets a last look.
_READY = {
    Job.JUDGE: (Slide.state == State.QUEUED, Slide.state == State.WAITING),
    Job.VERIFY: ((Slide.verification == "pending") & (Slide.corrected != RENDERING),),
    Job.RENDER: ((Slide.corrected == "pending") & (Slide.verification != VERIFYING),),
}
_RUNNING = {
    Job.JUDGE: (Slide.state, State.RUNNING),
    Job.VERIFY: (Slide.verification, VERIFYING),
    Job.RENDER: (Slide.corrected, RENDERING),
}
_UNFINISHED = {
    Job.JUDGE: Slide.state.in_(IN_PROGRESS),
    Job.VERIFY: Slide.verification.in_(("pending", VERIFYING)),
    Job.RENDER: Slide.corrected.in_(("pending", RENDERING)),
}


@dataclass(frozen=True)
class Scope:
    """The slides that may be given out."""

    batch: str | None
    absent_sources: Collection[int]
    longest_pause: timedelta


def next_slide(session: Session, job: Job, scope: Scope, *, renders: bool = True) -> Slide | None:
    """The newest first: its glass is still at hand, and a backlog must not delay it.

    While there are `renders`, a slide that will get one is not verified apart.
    """
    due = is_due(Slide.due_at, scope.longest_pause)
    for ready in _READY[job]:
        query = select(Slide).where(ready, due, *_in_batch(scope.batch))
        if job == Job.VERIFY and renders:
            query = query.where(Slide.corrected != "pending")
        if scope.absent_sources:
            query = query.where(Slide.source_id.not_in(scope.absent_sources))
        if slide := session.scalar(query.order_by(Slide.due_at.desc()).limit(1)):
            return slide
    return None


def start(session: Session, slide: Slide, job: Job) -> Attempt:
    column, running = _RUNNING[job]
    setattr(slide, column.key, running)
    attempt = Attempt(slide_id=slide.id, job=job)
    session.add(attempt)
    session.flush()
    return attempt


def is_wanted(session: Session, slide: Slide, attempt: Attempt) -> bool:
    """False once a new scan or a request has taken the slide out of this attempt's hands."""
    column, running = _RUNNING[Job(attempt.job)]
    latest = session.scalar(select(func.max(Attempt.id)).filter_by(slide_id=slide.id))
    return getattr(slide, column.key) == running and attempt.id == latest


def last_outcomes(session: Session, slide: Slide, job: Job, count: int = 1) -> list[str | None]:
    """The latest first."""
    ended = (
        select(Attempt.outcome)
        .filter_by(slide_id=slide.id, job=job)
        .where(Attempt.outcome.is_not(None))
    )
    return list(session.scalars(ended.order_by(Attempt.id.desc()).limit(count)))


def drop_repeats(session: Session, attempt: Attempt) -> None:
    """Keeps only the latest of a slide's attempts that ended so, for an outage can last days."""
    same = delete(Attempt).filter_by(slide_id=attempt.slide_id, outcome=attempt.outcome)
    session.execute(same.where(Attempt.id < attempt.id))


def put_back(slide: Slide, job: Job, due_at: datetime | None) -> None:
    """With no due time, the job waits for the next start."""
    setattr(slide, _RUNNING[job][0].key, State.QUEUED if job == Job.JUDGE else "pending")
    slide.due_at = due_at


def requeue_interrupted(session: Session) -> None:
    """Jobs that were running when the daemon stopped cost their slides nothing."""
    for job, (column, running) in _RUNNING.items():
        for slide in session.scalars(select(Slide).where(column == running)):
            put_back(slide, job, now())
    unfinished = update(Attempt).where(Attempt.finished_at.is_(None))
    session.execute(unfinished.values(finished_at=now(), outcome="interrupted"))


def requeue_held_up(session: Session) -> None:
    """The machine may have been mended since. If not, each slide is held up again."""
    for slide in session.scalars(select(Slide).where(Slide.obstacle.is_not(None))):
        release(slide)
        if slide.state == State.QUEUED or "pending" in (slide.verification, slide.corrected):
            slide.due_at = slide.due_at or now()


def obstacles(session: Session, batch: str | None = None) -> dict[str, int]:
    """How many slides each fault of the machine holds up."""
    query = select(Slide.obstacle, func.count()).where(Slide.obstacle.is_not(None))
    rows = session.execute(query.where(*_in_batch(batch)).group_by(Slide.obstacle))
    return {str(obstacle): count for obstacle, count in rows}


def backlog(session: Session, job: Job) -> tuple[int, datetime | None]:
    """How many slides await this job or are in it, and since when the oldest has."""
    since = Slide.waits_since if job == Job.JUDGE else Slide.finished_at
    count, oldest = session.execute(
        select(func.count(), func.min(since)).where(_UNFINISHED[job])
    ).one()
    return count, oldest


def left_in_batch(session: Session, batch: str | None) -> tuple[int, int]:
    """How many slides are still to be judged, and how many judged ones to be finished."""
    later = _UNFINISHED[Job.VERIFY] | _UNFINISHED[Job.RENDER]
    counted = select(func.count()).where(Slide.due_at.is_not(None), *_in_batch(batch))
    judge, finish = (
        session.scalar(counted.where(left)) for left in (_UNFINISHED[Job.JUDGE], later)
    )
    return judge or 0, finish or 0


def _in_batch(batch: str | None) -> list[ColumnElement[bool]]:
    return [Slide.batch == batch] if batch else []
