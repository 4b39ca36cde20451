"""A whole calibration, from the database and perhaps a spreadsheet."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from stainqc.errors import UsageError
from stainqc.pipeline.findings import Verdict
from stainqc.settings import Settings
from stainqc.store.models import ScanRecord
from stainqc.store.selection import Selection

from .agreement import Agreement, Counts
from .examples import Example, examples
from .proposal import Calibrator, Proposal
from .sheet import read_rulings

# The fitting holds its reports in memory, and more would not move a threshold further.
_MOST_FITTED = 3000


@dataclass(frozen=True)
class Calibration:
    passes: int
    holds: int
    """Like `passes`, the scans with that verdict, whether or not anyone ruled on them."""
    agreement: Agreement
    proposal: Proposal


def calibration_of(
    session: Session,
    chosen: Selection,
    settings: Settings,
    false_pass_cost: float,
    table: Path | None = None,
) -> Calibration:
    counts, latest = Counts(), list[Example]()
    for example in examples(session, chosen, read_rulings(session, table) if table else {}):
        counts.add(example)
        if example.ruling and len(latest) < _MOST_FITTED:
            latest.append(example)
    kinds = select(ScanRecord.standing, ScanRecord.causes, func.count()).where(*chosen.of_scans())
    scans = session.execute(kinds.group_by(ScanRecord.standing, ScanRecord.causes)).all()
    agreement = counts.agreement({cause for _, own, _ in scans for cause in ScanRecord.split(own)})
    if not latest and not agreement.marked_wrong:
        raise UsageError(
            "No one has decided on any of these slides. Accept or reject some on the page, or "
            "give --decisions a CSV with the columns slide and decision."
        )
    passes = sum(count for standing, _, count in scans if standing == Verdict.PASS)
    holds = sum(count for standing, _, count in scans if standing in tuple(Verdict)) - passes
    unseen = passes - agreement.other_false_passes.overall.of
    audit_weight = max(unseen / max(agreement.false_passes.overall.of, 1), 1)
    inbox = chosen.source if chosen.source in settings.inbox else None
    proposal = Calibrator(settings, inbox, false_pass_cost, audit_weight).propose(latest)
    return Calibration(passes, holds, agreement, proposal)
