"""Whether a scanner's H&E, at the end of a span, is still as strong as it was at first."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from stainqc.settings import InboxSettings

from .cohort import BASELINE_SLIDES, NOTABLE_SPREADS, RECENT_SLIDES, shifts, trend
from .models import ScanRecord, Source
from .selection import Selection
from .stain_keys import key_of

DYES = {"haematoxylin": ScanRecord.haematoxylin, "eosin": ScanRecord.eosin}


@dataclass(frozen=True)
class Drift:
    dye: str
    baseline: float
    """The median optical density of the scanner's first H&E slides."""
    recent: float
    """That of its last in the span."""
    spreads: float
    """The change, in the baseline's standard deviations."""
    is_notable: bool
    sentence: str


def drift_of(
    session: Session, scanner: str, chosen: Selection, inboxes: Mapping[str, InboxSettings]
) -> list[Drift]:
    """Empty while there are too few slides."""
    scan = ScanRecord
    stained = select(scan.id, *DYES.values()).filter_by(scanner=scanner)
    stained = stained.where(*(column.is_not(None) for column in DYES.values()))
    for name, inbox in inboxes.items():
        if inbox.baseline_from:
            source = select(Source.id).filter_by(name=name)
            stained = stained.where(
                scan.source_id.not_in(source) | (scan.day >= inbox.baseline_from)
            )
    order = (scan.day, scan.scanned_at, scan.id)
    earliest = stained.where(*Selection(until=chosen.until, source=chosen.source).of_scans())
    latest = stained.where(*chosen.of_scans()).order_by(*(column.desc() for column in order))
    first, recent = (
        {row.id: {dye: getattr(row, dye) for dye in DYES} for row in session.execute(query)}
        for query in (earliest.order_by(*order).limit(BASELINE_SLIDES), latest.limit(RECENT_SLIDES))
    )
    return [_drift(dye, *shift) for dye, shift in shifts(first, recent, DYES).items()]


def _drift(dye: str, baseline: float, recent: float, spreads: float) -> Drift:
    news = f"{dye.capitalize()} {trend(key_of(dye), spreads)}"
    sentence = f"{news}: optical density {recent:.2f}, from {baseline:.2f}."
    return Drift(dye, baseline, recent, spreads, abs(spreads) >= NOTABLE_SPREADS, sentence)
