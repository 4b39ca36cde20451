"""A slide's current result and its history."""

import os
from contextlib import suppress
from pathlib import Path

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from stainqc.machine_faults import machine_fault
from stainqc.pipeline.findings import Verdict
from stainqc.pipeline.report import Report, State, printable

from .folder import ResultsFolder
from .models import VERIFYING, Measurement, Result, Slide, StageResult, now
from .scans import note_result

REPORT_OUTDATED = "report.json is out of date"


def path_of(slide: Slide) -> Path:
    return Path(os.fsdecode(slide.source.root), os.fsdecode(slide.path))


def current_result(session: Session, slide: Slide) -> Result | None:
    return session.scalar(select(Result).filter_by(slide_id=slide.id, is_current=True))


def report_of(result: Result) -> Report:
    return Report.model_validate(result.report)


def record_result(
    session: Session, slide: Slide, report: Report, content: str | None = None
) -> Result:
    """Supersedes the slide's result. An acceptance is of one result, a rejection of one scan."""
    result = Result(
        slide_id=slide.id, signature=slide.signature, content=content, edits=slide.edits
    )
    new_scan = True
    if earlier := current_result(session, slide):
        earlier.is_current, new_scan = False, is_new_scan(earlier, result)
        session.flush()
        if new_scan or (slide.decision == "accept" and not _is_as_seen(slide, earlier, report)):
            slide.decision = None
    amend_result(slide, result, report)
    session.add(result)
    note_result(session, slide, report, new_scan=new_scan)
    session.flush()
    columns = {"version", "model", "backend", "outcome", "seconds"}
    stages = [
        {"result_id": result.id, "stage": name, **record.model_dump(include=columns)}
        for name, record in report.stages.items()
    ]
    measurements = [
        {"result_id": result.id, "name": name, "value": value}
        for name, value in report.measurements_with_aliases().items()
    ]
    for table, rows in ((StageResult, stages), (Measurement, measurements)):
        if rows:
            session.execute(insert(table), rows)
    return result


def is_new_scan(earlier: Result, result: Result) -> bool:
    """One that is judged, touched or copied in again is not, and a failed retry tells nothing."""
    if earlier.signature is None:
        return earlier.report["state"] != State.FAILED
    return result.signature is not None and not has_same_files(earlier, result)


def has_same_files(one: Result, other: Result) -> bool:
    """By their content, or else by their signature, which has the files' times in it too."""
    if one.content and other.content:
        return one.content == other.content
    return one.signature == other.signature


def last_content(session: Session, slide: Slide) -> str | None:
    """That of the last files that could be read."""
    known = select(Result.content).where(Result.slide_id == slide.id, Result.content.is_not(None))
    return session.scalar(known.order_by(Result.id.desc()).limit(1))


def _is_as_seen(slide: Slide, earlier: Result, report: Report) -> bool:
    if earlier.signature != slide.signature:
        return False
    seen = report_of(earlier)
    unseen = {flag.reason for flag in report.flags if flag.verdict != Verdict.PASS} - {
        *seen.reasons
    }
    return report.verdict == seen.verdict and not unseen


def amend_result(slide: Slide, result: Result, report: Report) -> None:
    result.report = report.model_dump(mode="json")
    apply_result(slide, result)


def amend(results: ResultsFolder, slide: Slide, result: Result, report: Report) -> None:
    """Changes the current report on disk too."""
    amend_result(slide, result, report)
    publish_report(results, slide, result, report)


def publish_report(results: ResultsFolder, slide: Slide, result: Result, report: Report) -> None:
    """Leaves the slide's jobs as they are. One unwritable folder must not hold up the rest."""
    result.report = report.model_dump(mode="json")
    try:
        results.rewrite(slide.folder, report)
    except OSError as error:
        import structlog  # slow to import, and `status` reads through this module

        structlog.get_logger().error(REPORT_OUTDATED, slide_id=slide.id, cause=str(error))
        if machine_fault(error):
            slide.obstacle = REPORT_OUTDATED


def catch_up_reports(session: Session, results: ResultsFolder) -> None:
    """Writes the reports that `amend` could not, if it now can."""
    for slide in session.scalars(select(Slide).filter_by(obstacle=REPORT_OUTDATED)):
        with suppress(OSError):
            if result := current_result(session, slide):
                results.rewrite(slide.folder, report_of(result))
            slide.obstacle = None


def apply_result(slide: Slide, result: Result) -> None:
    """Sets the slide's summary from a result, and queues the work that is pending."""
    report = report_of(result)
    slide.signature, slide.edits = result.signature, result.edits
    slide.state, slide.verdict = report.state, report.verdict
    slide.reason = printable(report.reasons[0]) if report.reasons else None
    slide.corrected, slide.finished_at = report.corrected.state, report.finished_at
    slide.verification = report.verification.state
    slide.due_at = now() if "pending" in (slide.verification, slide.corrected) else None
    slide.failures = 0
    recheck_if_touched(slide)


def recheck_if_touched(slide: Slide) -> None:
    """Equal sizes, times and samples do not prove that a touched file is the same.

    A new owner touches a whole archive, so the result stands, and the check goes after other work.
    """
    if slide.verdict and slide.stamp not in (None, slide.checked_stamp):
        if slide.verification != VERIFYING:
            slide.verification = "pending"
        slide.due_at = slide.due_at or slide.finished_at
