"""Whether a scanner's H&E, at the end of a span, is still as strong as it was at first."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from stainqc.settings import InboxSettings

from .cohort import (
    BASELINE_SLIDES,
    FEWEST_SLIDES,
    NOTABLE_SPREADS,
    RECENT_SLIDES,
    centre_and_spread,
    trend,
)
from .models import ScanRecord, Source
from .selection import Selection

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
    stained = select(scan.id, *DYES.values()).where(scan.scanner == scanner, scan.eosin >= 0)
    for name, inbox in inboxes.items():
        if inbox.baseline_from:
            source = select(Source.id).filter_by(name=name)
            stained = stained.where(
                scan.source_id.not_in(source) | (scan.day >= inbox.baseline_from)
            )
    order = (scan.day, scan.scanned_at, scan.id)
    earliest = stained.where(*Selection(until=chosen.until, source=chosen.source).of_scans())
    first = session.execute(earliest.order_by(*order).limit(BASELINE_SLIDES)).all()
    latest = stained.where(*chosen.of_scans()).order_by(*(column.desc() for column in order))
    recent = session.execute(latest.limit(RECENT_SLIDES)).all()
    # A young scanner's slides are shared out, the older half to the baseline.
    recent = recent[: len({*first, *recent}) // 2]
    baseline = [row for row in first if row not in recent]
    if min(len(baseline), len(recent)) < FEWEST_SLIDES:
        return []
    return [
        _drift(dye, [getattr(row, dye) for row in baseline], [getattr(row, dye) for row in recent])
        for dye in DYES
    ]


def _drift(dye: str, first: list[float], last: list[float]) -> Drift:
    (baseline, spread), recent = centre_and_spread(first), statistics.median(last)
    spreads = (recent - baseline) / spread
    is_notable, news = abs(spreads) >= NOTABLE_SPREADS, trend(f"stain.{dye}", spreads)
    sentence = f"{dye.capitalize()} {news}: optical density {recent:.2f}, from {baseline:.2f}."
    return Drift(dye, baseline, recent, spreads, is_notable, sentence)
