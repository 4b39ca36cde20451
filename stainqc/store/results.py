"""A slide's current result and its history."""

import os
from pathlib import Path

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from stainqc.pipeline.report import Report, printable

from .folder import ResultsFolder
from .models import Measurement, Result, Slide, StageResult, now


def path_of(slide: Slide) -> Path:
    return Path(os.fsdecode(slide.source.root), os.fsdecode(slide.path))


def current_result(session: Session, slide: Slide) -> Result | None:
    return session.scalar(select(Result).filter_by(slide_id=slide.id, is_current=True))


def report_of(result: Result) -> Report:
    return Report.model_validate(result.report)


def record_result(session: Session, slide: Slide, report: Report) -> Result:
    """Supersedes the slide's result. A person's decision stands only for the same scan."""
    if earlier := current_result(session, slide):
        earlier.is_current = False
        session.flush()
        if (earlier.signature, earlier.report["verdict"]) != (slide.signature, report.verdict):
            slide.decision = None
    result = Result(slide_id=slide.id, signature=slide.signature, edits=slide.edits)
    amend_result(slide, result, report)
    session.add(result)
    session.flush()
    columns = {"version", "model", "backend", "outcome", "seconds"}
    stages = [
        {"result_id": result.id, "stage": name, **record.model_dump(include=columns)}
        for name, record in report.stages.items()
    ]
    measurements = [
        {"result_id": result.id, "name": name, "value": value}
        for name, value in report.measurements.items()
    ]
    for table, rows in ((StageResult, stages), (Measurement, measurements)):
        if rows:
            session.execute(insert(table), rows)
    return result


def amend_result(slide: Slide, result: Result, report: Report) -> None:
    result.report = report.model_dump(mode="json")
    stand_on(slide, result)


def amend(results: ResultsFolder, slide: Slide, result: Result, report: Report) -> None:
    """Changes the current report on disk too. One unwritable folder must not hold up the rest."""
    amend_result(slide, result, report)
    try:
        results.rewrite(slide.folder, report)
    except OSError as error:
        import structlog  # slow to import, and `status` reads through this module

        structlog.get_logger().error(
            "report.json is out of date", slide_id=slide.id, cause=str(error)
        )


def stand_on(slide: Slide, result: Result) -> None:
    """Sets the slide's summary from a result, and queues its render if that is pending."""
    report = report_of(result)
    slide.signature, slide.edits = result.signature, result.edits
    slide.state, slide.verdict = report.state, report.verdict
    slide.reason = printable(report.reasons[0]) if report.reasons else None
    slide.corrected, slide.finished_at = report.corrected.state, report.finished_at
    slide.due_at = now() if slide.corrected == "pending" else None
    slide.failures = 0
