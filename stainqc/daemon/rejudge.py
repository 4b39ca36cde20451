"""New thresholds on stored findings: the command finds the changes, and the writer makes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from stainqc.pipeline.overview import redraw_findings
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.report import Report, State
from stainqc.pipeline.stage import Verdict
from stainqc.pipeline.verdict import rejudged
from stainqc.settings import Settings
from stainqc.store.database import Database
from stainqc.store.decisions import request
from stainqc.store.folder import ResultsFolder
from stainqc.store.models import Request, Result, Slide
from stainqc.store.naming import inbox_of
from stainqc.store.queries import Filter, all_slides
from stainqc.store.results import current_result, record_result, report_of

_CHANGING_KEYS = {"verdict", "reasons", "flags", "judged_with", "fingerprint"}
# Few enough that a running daemon is not kept from the database.
_AT_ONCE = 200


@dataclass(frozen=True)
class Change:
    slide_id: int
    result_id: int
    folder: str | None
    before: Verdict | None
    after: Verdict | None
    new_values: dict[str, Any]


def changes_under(session: Session, settings: Settings) -> Iterator[Change]:
    """One for each result whose flags these settings change."""
    plans = {name: Plan.of(settings.for_source(name)) for name in (None, *settings.inbox)}
    names = settings.inbox_names()
    for slide, result in all_slides(session, Filter(standing=State.DONE)):
        if result:
            before = report_of(result)
            after = rejudged(before, plans.get(inbox_of(slide, names), plans[None]))
            if set(after.flags) != set(before.flags):
                values = after.model_dump(mode="json", include=_CHANGING_KEYS)
                yield Change(
                    slide.id, result.id, slide.folder, before.verdict, after.verdict, values
                )


def request_changes(database: Database, changes: Sequence[Change]) -> None:
    for start in range(0, len(changes), _AT_ONCE):
        with database.writing.begin() as session:
            for change in changes[start : start + _AT_ONCE]:
                if slide := session.get(Slide, change.slide_id):
                    request(
                        session,
                        slide,
                        "rejudge",
                        result=change.result_id,
                        changes=change.new_values,
                    )


def count_unmade(session: Session, changes: Sequence[Change]) -> int:
    """How many of the results that were to be superseded still stand."""
    ids = [change.result_id for change in changes]
    standing = select(func.count(Result.id)).where(Result.is_current)
    return sum(
        session.scalar(standing.where(Result.id.in_(ids[start : start + _AT_ONCE]))) or 0
        for start in range(0, len(ids), _AT_ONCE)
    )


def apply_rejudged(session: Session, results: ResultsFolder, slide: Slide, asked: Request) -> None:
    result = current_result(session, slide)
    if not result or result.id != asked.details["result"] or not slide.finished_at:
        return  # the slide has been judged afresh since
    report = Report.model_validate(result.report | asked.details["changes"])
    try:
        overview = redraw_findings(results.of(slide.folder), report)
    except (
        OSError,
        RuntimeError,
        ValueError,
    ):  # a deleted or broken picture; the verdict needs none
        overview = None
    results.rewrite(slide.folder, report, overview)
    record_result(session, slide, report)
