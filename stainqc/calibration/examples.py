"""The scans that people have ruled on."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from sqlalchemy import select, union
from sqlalchemy.orm import Session

from stainqc.pipeline.causes import cause_of, holding
from stainqc.pipeline.report import Report
from stainqc.pipeline.verdict import AUDIT
from stainqc.store.decisions import RULINGS
from stainqc.store.models import Decision, Result, ScanRecord, Slide
from stainqc.store.results import is_new_scan, report_of
from stainqc.store.selection import Selection

_AT_ONCE = 200


class Ruling(NamedTuple):
    is_good: bool
    cause: str = ""
    note: str = ""


@dataclass(frozen=True)
class Example:
    slide: Slide
    report: Report
    """The one that was ruled on."""
    ruling: Ruling | None
    """None if there are only findings that were marked as wrong."""
    wrong: frozenset[str]
    """The causes of those findings."""

    @property
    def causes(self) -> set[str]:
        return {cause_of(flag) for flag in holding(self.report.flags)}

    @property
    def is_audit(self) -> bool:
        return any(flag.stage == AUDIT for flag in self.report.flags) and not self.causes


def examples(session: Session, chosen: Selection, given: Mapping[int, Ruling]) -> Iterator[Example]:
    """The latest slides first. A `given` ruling, by slide ID, outranks those on its last scan."""
    touched = union(
        select(Decision.slide_id).where(Decision.undone_at.is_(None)),
        select(Slide.id).where(Slide.rescanned_as.is_not(None)),
        select(ScanRecord.slide_id).where(ScanRecord.number > 1),
    )
    ids = iter(sorted({*session.scalars(touched), *given}, reverse=True))
    while some := list(islice(ids, _AT_ONCE)):
        results, decisions = defaultdict(list), defaultdict(list)
        scans = select(ScanRecord.slide_id, ScanRecord.number).where(ScanRecord.slide_id.in_(some))
        wanted = {tuple(scan) for scan in session.execute(scans.where(*chosen.of_scans()))}
        some = list({slide for slide, _ in wanted})
        for result in session.scalars(select(Result).where(Result.slide_id.in_(some))):
            results[result.slide_id].append(result)
        in_force = select(Decision).where(Decision.slide_id.in_(some), Decision.undone_at.is_(None))
        for made in session.scalars(in_force.order_by(Decision.id)):
            decisions[made.slide_id].append(made)
        for slide in session.scalars(select(Slide).where(Slide.id.in_(some)).order_by(-Slide.id)):
            for number, scan in enumerate(_by_scan(results[slide.id]), 1):
                if (slide.id, number) in wanted:
                    yield from _example(slide, scan, decisions[slide.id], given.get(slide.id))


def _by_scan(results: Sequence[Result]) -> list[list[Result]]:
    scans: list[list[Result]] = []
    for result in sorted(results, key=lambda each: each.id):
        if not scans or is_new_scan(scans[-1][-1], result):
            scans.append([])
        scans[-1].append(result)
    return scans


def _example(
    slide: Slide, scan: Sequence[Result], decisions: Sequence[Decision], given: Ruling | None
) -> Iterator[Example]:
    by_id = {result.id: result for result in scan}
    own = [(made, by_id[made.result_id]) for made in decisions if made.result_id in by_id]
    seen, ruling = scan[-1], None
    if given and seen.is_current:
        ruling = given
    elif rulings := [(made, result) for made, result in own if made.kind in RULINGS]:
        last, seen = rulings[-1]
        ruling = Ruling(last.kind == "accept", note=last.note)
    report = report_of(seen)
    # Glass is often pulled without a word. Leaving those out would make every hold look false.
    if not ruling and holding(report.flags) and (slide.rescanned_as or not scan[-1].is_current):
        ruling = Ruling(is_good=False)
    marked = {made.reason for made, _ in own if made.kind == "wrong"}
    wrong = frozenset(cause_of(flag) for flag in report.flags if flag.reason in marked)
    if report.verdict and (ruling or wrong):
        yield Example(slide, report, ruling, wrong)
