"""Measurements across slides: distributions, outliers and stain drift."""

import statistics
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import time
from typing import NamedTuple

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from stainqc.colour.stain.kinds import StainKind
from stainqc.settings import InboxSettings

from .models import Measurement, Result, Slide
from .queries import Filter, moment_of
from .stain_keys import FOLLOWED, HUE, marker_of

BASELINE_SLIDES, RECENT_SLIDES, FEWEST_SLIDES = 100, 20, 5
# A median of twenty slides does not stray so many of their standard deviations by chance.
NOTABLE_SPREADS = 2
AS_SCANNED = (Slide.scanned_at, Slide.id)
"""Not as judged: a backlog is judged from its newest slide back."""
# A kind is looked for among this many times the slides that are wanted, the usual case first.
_SEARCHED = (2, 20)
# Identical slides have no spread, and then any change at all would be an endless drift.
_LEAST_RELATIVE_SPREAD = 0.01
_NORMAL_SPREADS_PER_MAD = 1.4826

Measured = dict[int, dict[str, float]]
"""Measurements by slide ID."""


class Shift(NamedTuple):
    baseline: float
    recent: float
    spreads: float


def latest(session: Session, chosen: Filter, names: Collection[str], most: int) -> Measured:
    slides = select(Slide.id).where(Slide.verdict.is_not(None), *chosen.conditions())
    return _measured(session, slides.order_by(Slide.id.desc()).limit(most), names)


def measurement_names(session: Session) -> list[str]:
    newest = select(Result.id).order_by(Result.id.desc()).limit(200)
    names = select(Measurement.name).where(Measurement.result_id.in_(newest)).distinct()
    return sorted(session.scalars(names))


def is_of(kind: StainKind, values: dict[str, float]) -> bool:
    return bool(values.get(marker_of(kind))) and values.keys() >= set(FOLLOWED[kind])


def centre_and_spread(values: Sequence[float]) -> tuple[float, float]:
    """The median, and a standard deviation that outliers do not move."""
    centre = statistics.median(values)
    spread = _NORMAL_SPREADS_PER_MAD * statistics.median(abs(value - centre) for value in values)
    return centre, max(spread, _LEAST_RELATIVE_SPREAD * abs(centre), 1e-9)


def trend(name: str, spreads: float) -> str:
    """A measurement's drift, as the end of a sentence."""
    if abs(spreads) < NOTABLE_SPREADS:
        return "is steady"
    if name == HUE:
        return "has shifted"
    return "has faded" if spreads < 0 else "has grown heavier"


def stain_drift(
    session: Session,
    source_id: int,
    inbox: InboxSettings | None = None,
    kind: StainKind = StainKind.HE,
) -> dict[str, float]:
    """How far a source's latest slides of a kind lie from its first, in standard deviations."""
    judged = select(Slide.id).where(Slide.source_id == source_id, Slide.finished_at.is_not(None))
    if inbox and inbox.baseline_from:
        judged = judged.where(Slide.scanned_at >= moment_of(inbox.baseline_from, time.min))
    first = _of_kind(session, kind, judged.order_by(*AS_SCANNED), BASELINE_SLIDES)
    backwards = judged.order_by(*(column.desc() for column in AS_SCANNED))
    recent = _of_kind(session, kind, backwards, RECENT_SLIDES)
    return {name: own.spreads for name, own in shifts(first, recent, FOLLOWED[kind]).items()}


def shifts(first: Measured, recent: Measured, names: Collection[str]) -> dict[str, Shift]:
    """`recent` has the latest slide first. Empty while there are too few."""
    # A young source's slides are shared out, the older half to the baseline.
    young = len(first.keys() | recent.keys())
    recent = dict(list(recent.items())[: young // 2])
    baseline = [values for slide, values in first.items() if slide not in recent]
    if min(len(baseline), len(recent)) < FEWEST_SLIDES:
        return {}
    found = {}
    for name in names:
        centre, spread = centre_and_spread([values[name] for values in baseline])
        lately = statistics.median(values[name] for values in recent.values())
        found[name] = Shift(centre, lately, (lately - centre) / spread)
    return found


def _of_kind(session: Session, kind: StainKind, slides: Select[int], most: int) -> Measured:
    for times in _SEARCHED:
        marked = (
            select(Result.slide_id)
            .join(Measurement, Measurement.result_id == Result.id)
            .where(
                Result.slide_id.in_(slides.limit(times * most).correlate(None)),
                Result.is_current == True,  # noqa: E712
                Measurement.name == marker_of(kind),
                Measurement.value > 0,
            )
        )
        names = (*FOLLOWED[kind], marker_of(kind))
        measured = _measured(session, slides.where(Slide.id.in_(marked)).limit(most), names)
        if len(measured) == most:
            break
    return {slide: values for slide, values in measured.items() if is_of(kind, values)}


def _measured(session: Session, slides: Select[int], names: Collection[str]) -> Measured:
    """In steps, since for a join PostgreSQL reads all the measurements that there are."""
    ids = session.scalars(slides).all()
    current = select(Result.id, Result.slide_id).filter_by(is_current=True)
    slide_of = dict(session.execute(current.where(Result.slide_id.in_(ids))).all())
    rows = session.execute(
        select(Measurement.result_id, Measurement.name, Measurement.value).where(
            Measurement.result_id.in_(slide_of), Measurement.name.in_(names)
        )
    )
    measured: Measured = defaultdict(dict)
    for result, name, value in rows:
        measured[slide_of[result]][name] = value
    return {slide: measured[slide] for slide in ids if slide in measured}
