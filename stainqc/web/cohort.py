"""Many slides at once: one measurement's distribution and outliers, and the stain by source."""

from datetime import datetime

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from stainqc.colour.kinds import StainKind
from stainqc.settings import Settings
from stainqc.store import cohort
from stainqc.store.models import Slide
from stainqc.store.queries import Filter, source_names

MOST_SLIDES = 3000
_USUAL_MEASUREMENTS = ("tissue.area_mm2",)
_BINS, _MOST_OUTLIERS = 30, 20
_OUTLIER_SPREADS = 3.5


class Outlier(BaseModel):
    id: int
    name: str
    value: float
    spreads: float = Field(description="From the median, in robust standard deviations.")


class Distribution(BaseModel):
    measurement: str
    median: float
    edges: list[float]
    counts: dict[str, list[int]] = Field(description="By source.")
    outliers: list[Outlier]


class StainPoint(BaseModel):
    id: int
    at: datetime
    hue: float
    saturation: float
    haematoxylin: float | None = None
    eosin: float | None = None
    strength: float | None = None


class SourceStain(BaseModel):
    source: str
    slides: list[StainPoint] = Field(description="Its slides of the chosen stain, oldest first.")
    drift: dict[str, float] = Field(description="From its own baseline, in standard deviations.")


class Cohort(BaseModel):
    slides: int = Field(description=f"The newest slides that match, up to {MOST_SLIDES:,}.")
    measurements: list[str]
    distribution: Distribution | None
    stain: list[SourceStain]


def cohort_of(
    session: Session, settings: Settings, chosen: Filter, name: str | None, kind: StainKind
) -> Cohort:
    names = cohort.measurement_names(session)
    name = name or next((each for each in (*_USUAL_MEASUREMENTS, *names) if each in names), "")
    followed = cohort.FOLLOWED[kind]
    measured = cohort.latest(
        session, chosen, {name, *followed, cohort.marker_of(kind)}, MOST_SLIDES
    )
    slides = session.scalars(
        select(Slide).where(Slide.id.in_(measured)).order_by(Slide.finished_at)
    ).all()
    stain = []
    for source_id, source in source_names(session).items():
        points = [
            StainPoint(
                id=slide.id,
                at=slide.finished_at or slide.arrived_at,
                **{key.removeprefix("stain."): measured[slide.id][key] for key in followed},
            )
            for slide in slides
            if slide.source_id == source_id and cohort.is_of(kind, measured[slide.id])
        ]
        if points:
            drift = cohort.stain_drift(session, source_id, settings.inbox.get(source), kind)
            stain.append(SourceStain(source=source, slides=points, drift=drift))
    values = {slide: measured[slide.id][name] for slide in slides if name in measured[slide.id]}
    distribution = _distribution(name, values) if values else None
    return Cohort(slides=len(slides), measurements=names, distribution=distribution, stain=stain)


def _distribution(name: str, values: dict[Slide, float]) -> Distribution:
    centre, spread = cohort.centre_and_spread(list(values.values()))
    # Where most slides have the same value, such as no ink, all the rest would be outliers.
    if 2 * sum(value == centre for value in values.values()) > len(values):
        spread = max(spread, float(np.std(list(values.values()))))
    edges = np.histogram_bin_edges(np.round(list(values.values()), 9), _BINS)
    by_source: dict[str, list[float]] = {}
    for slide, value in values.items():
        by_source.setdefault(slide.source.name, []).append(round(value, 9))
    outliers = [
        Outlier(id=slide.id, name=slide.name, value=value, spreads=(value - centre) / spread)
        for slide, value in values.items()
        if abs(value - centre) > _OUTLIER_SPREADS * spread
    ]
    return Distribution(
        measurement=name,
        median=centre,
        edges=edges.tolist(),
        counts={
            source: np.histogram(own, edges)[0].tolist()
            for source, own in sorted(by_source.items())
        },
        outliers=sorted(outliers, key=lambda outlier: -abs(outlier.spreads))[:_MOST_OUTLIERS],
    )
