"""What the holder of the lock does besides jobs: people's requests, and pruning."""

from collections.abc import Collection, Sequence
from datetime import timedelta

import structlog
from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from stainqc.pipeline.overview import redraw_findings
from stainqc.pipeline.report import CORRECTED_FILE, Corrected, Report
from stainqc.store import arrivals
from stainqc.store.database import Database
from stainqc.store.folder import ResultsFolder
from stainqc.store.models import Forgotten, Request, Slide, Source, now
from stainqc.store.results import current_result, path_of, record_result, report_of

from .intake import amend

log = structlog.get_logger()

# A long list is done in helpings, between which slides flow on.
HELPING = 25


def pending_requests(*, retries: bool) -> Select[Request]:
    """A retry is left queued by those who are not there to see it through."""
    wanted = select(Request).order_by(Request.id)
    return wanted if retries else wanted.where(Request.kind != "retry")


def serve_helping(
    database: Database,
    results: ResultsFolder,
    pending: Select[Request],
    batch: str | None = None,
    watched_sources: Collection[int] = (),
) -> Sequence[Request]:
    """Carries out the first few pending requests, and returns them."""
    with database.writing.begin() as session:
        requests = session.scalars(pending.limit(HELPING)).all()
        for request in requests:
            _serve(session, results, request, batch)
        drop_unused_sources(session, watched_sources)
    database.erase_deleted()
    return requests


def _serve(session: Session, results: ResultsFolder, request: Request, batch: str | None) -> None:
    slide = session.get(Slide, request.slide_id)
    if slide is None:
        return  # forgotten by an earlier request, and this one with it
    session.delete(request)
    session.flush()
    try:
        match request.kind:
            case "retry":
                _retry(slide, request, batch)
            case "rejudge":
                _rejudge(session, results, slide, request)
            case "forget":
                _forget(session, results, slide)
    except OSError as error:
        log.error("a request failed", kind=request.kind, slide_id=slide.id, cause=str(error))
    session.flush()


def drop_unused_sources(session: Session, keep: Collection[int] = ()) -> None:
    """A folder that was given to `run` may be named after the patient who was just forgotten."""
    unused = ~select(Slide.id).where(Slide.source_id == Source.id).exists()
    session.execute(delete(Source).where(unused, ~Source.named, Source.id.not_in(keep)))


def prune(session: Session, results: ResultsFolder, days: float) -> int:
    old = Slide.finished_at < now() - timedelta(days=days)
    slides = session.scalars(
        select(Slide).where(Slide.corrected == "written", old).limit(HELPING)
    ).all()
    for slide in slides:
        result = current_result(session, slide)
        assert result
        (results.of(slide.folder) / CORRECTED_FILE).unlink(missing_ok=True)
        report = report_of(result)
        report.corrected = Corrected(state="pruned", cause=f"It was older than {days:g} days.")
        amend(results, slide, result, report)
    return len(slides)


def _retry(slide: Slide, request: Request, batch: str | None) -> None:
    if not path_of(slide).exists():
        log.warning("not retried, because its file is gone", slide_id=slide.id)
    elif slide.finished_at:
        arrivals.enqueue(slide)
        slide.asked = slide.asked | request.details
        slide.signature, slide.quiet_at, slide.arrived_at, slide.batch = None, None, now(), batch


def _rejudge(session: Session, results: ResultsFolder, slide: Slide, request: Request) -> None:
    result = current_result(session, slide)
    if not result or result.id != request.details["result"] or not slide.finished_at:
        return  # the slide has been judged afresh since
    report = Report.model_validate(result.report | request.details["changes"])
    results.rewrite(slide.folder, report, redraw_findings(results.of(slide.folder), report))
    record_result(session, slide, report)


def _forget(session: Session, results: ResultsFolder, slide: Slide) -> None:
    if slide.folder:
        results.remove(slide.folder)
    for digest in arrivals.tombstones(
        slide.source_id, slide.path, slide.stamp or "", slide.signature
    ):
        session.merge(Forgotten(digest=digest))
    arrivals.remove(session, slide)
