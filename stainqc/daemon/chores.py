"""What the holder of the lock does besides jobs: people's requests, and pruning."""

from datetime import timedelta

import structlog
from sqlalchemy import select
from sqlalchemy.orm import Session

from stainqc.pipeline.overview import redraw_findings
from stainqc.pipeline.report import CORRECTED_FILE, Corrected, Report
from stainqc.pipeline.verdict import with_flags
from stainqc.store import arrivals
from stainqc.store.folder import ResultsFolder
from stainqc.store.models import Request, Slide, now
from stainqc.store.results import current_result, path_of, record_result, report_of

from .intake import amend

log = structlog.get_logger()

# A long list is done in helpings, between which slides flow on.
HELPING = 25


def serve_requests(session: Session, results: ResultsFolder, batch: str | None) -> list[Request]:
    requests = list(session.scalars(select(Request).order_by(Request.id).limit(HELPING)))
    for request in requests:
        session.expunge(request)
        session.query(Request).filter_by(id=request.id).delete()
        if (slide := session.get(Slide, request.slide_id)) is None:
            continue
        try:
            match request.kind:
                case "retry":
                    _retry(slide, batch)
                case "rejudge":
                    _rejudge(session, results, slide, request)
                case "forget":
                    _forget(session, results, slide)
        except OSError as error:
            log.error("a request failed", kind=request.kind, slide_id=slide.id, cause=str(error))
        session.flush()
    return requests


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


def _retry(slide: Slide, batch: str | None) -> None:
    if not path_of(slide).exists():
        log.warning("not retried, because its file is gone", slide_id=slide.id)
    elif slide.finished_at:
        arrivals.enqueue(slide)
        slide.signature, slide.quiet_at, slide.arrived_at, slide.batch = None, None, now(), batch


def _rejudge(session: Session, results: ResultsFolder, slide: Slide, request: Request) -> None:
    result = current_result(session, slide)
    if not result or result.id != request.details["result"] or not slide.finished_at:
        return  # the slide has been judged afresh since
    flags = Report.model_validate(result.report | {"flags": request.details["flags"]}).flags
    report = with_flags(report_of(result), flags)
    results.rewrite(slide.folder, report, redraw_findings(results.of(slide.folder), report))
    record_result(session, slide, report)


def _forget(session: Session, results: ResultsFolder, slide: Slide) -> None:
    if slide.folder:
        results.remove(slide.folder)
    if slide.stamp:
        session.merge(arrivals.tombstone(slide.source_id, slide.path, slide.stamp))
    session.delete(slide)
