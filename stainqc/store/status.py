"""The state of the whole queue at a glance."""

from datetime import timedelta

from pydantic import BaseModel
from sqlalchemy.orm import Session

from stainqc.pipeline.report import Job
from stainqc.settings import Settings

from . import queries, queue
from .deliveries import DestinationStatus, count_at_gate, destination_statuses
from .folder import ResultsFolder
from .models import now
from .outbox import count_unsent


class JobStatus(BaseModel):
    backlog: int
    oldest_seconds: float
    slides_last_hour: int
    gigapixels_last_hour: float


class Status(BaseModel):
    sources: dict[str, dict[str, int]]
    """Each source's slides by verdict, or by state if they have none."""
    jobs: dict[Job, JobStatus]
    free_gb: float
    render_paused: bool
    held_up: dict[str, int]
    """Slides that wait, by the fault of the machine that they wait for."""
    unsent_messages: int
    """Calls of plugins' hooks are among them."""
    released: int
    held: int
    destinations: dict[str, DestinationStatus]


def status_of(session: Session, results: ResultsFolder, settings: Settings) -> Status:
    sources: dict[str, dict[str, int]] = {}
    for source, state, verdict, count in queries.tally(session):
        sources.setdefault(source, {})[verdict or state] = count
    jobs = {}
    for job, (slides, pixels) in queries.throughput(session, timedelta(hours=1)).items():
        waiting, oldest = queue.backlog(session, job)
        jobs[job] = JobStatus(
            backlog=waiting,
            oldest_seconds=max((now() - (oldest or now())).total_seconds(), 0),
            slides_last_hour=slides,
            gigapixels_last_hour=pixels / 1e9,
        )
    free_gb = results.free_bytes / 1e9
    paused = free_gb < settings.min_free_gb
    return Status(
        sources=sources,
        jobs=jobs,
        free_gb=free_gb,
        render_paused=paused,
        held_up=queue.obstacles(session),
        unsent_messages=count_unsent(session, settings.notify),
        **count_at_gate(session),
        destinations=destination_statuses(session, settings.deliver or None),
    )
