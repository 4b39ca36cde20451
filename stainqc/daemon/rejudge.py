"""New thresholds on stored findings: the command finds the changes, and the writer makes them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from stainqc.pipeline.findings import Verdict
from stainqc.pipeline.fingerprints import unmeasured_changes
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.report import Report, State
from stainqc.pipeline.verdict import rejudged
from stainqc.settings import Settings
from stainqc.store.database import Database
from stainqc.store.decisions import request
from stainqc.store.models import Request, Result, Slide
from stainqc.store.naming import inbox_of
from stainqc.store.queries import Filter, all_slides
from stainqc.store.results import current_result, report_of

from .publisher import Publisher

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


@dataclass
class Rejudging:
    changes: list[Change] = field(default_factory=list)
    """One for each result whose flags change."""
    unapplied: Counter[str] = field(default_factory=Counter)
    """What differs in the settings but needs the slides, with how many it concerns."""


def rejudging(session: Session, settings: Settings) -> Rejudging:
    plans = Plan.by_inbox(settings)
    names, found = settings.inbox_names(), Rejudging()
    for slide, result in all_slides(session, Filter(standing=State.DONE)):
        if result:
            before, plan = report_of(result), plans.get(inbox_of(slide, names), plans[None])
            after = rejudged(before, plan)
            if after.fingerprint is None:
                found.unapplied.update(unmeasured_changes(before, plan))
            if set(after.flags) != set(before.flags):
                values = after.model_dump(mode="json", include=_CHANGING_KEYS)
                found.changes.append(
                    Change(slide.id, result.id, slide.folder, before.verdict, after.verdict, values)
                )
    return found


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


def apply_rejudged(session: Session, publisher: Publisher, slide: Slide, asked: Request) -> None:
    result = current_result(session, slide)
    if not result or result.id != asked.details["result"] or not slide.finished_at:
        return  # the slide has been judged afresh since
    report = Report.model_validate(result.report | asked.details["changes"])
    publisher.revise(session, slide, report, by="rejudge")
