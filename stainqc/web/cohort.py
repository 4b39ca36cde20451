"""Many slides at once: one measurement's distribution and outliers, and the stain by source."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from statistics import fmean
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from stainqc.colour.stain.kinds import StainKind
from stainqc.pipeline.declarations import MeasurementInfo
from stainqc.store import cohort
from stainqc.store.models import Slide
from stainqc.store.naming import source_names
from stainqc.store.stain_keys import FOLLOWED, marker_of, quantity_of

from .filters import Measured
from .site import Site

MOST_SLIDES = 3000
_USUAL_MEASUREMENTS = ("tissue.area_mm2",)
_BINS, _MOST_OUTLIERS = 30, 20
_OUTLIER_SPREADS = 3.5
# Of the mean absolute deviation. In a standard one, a lone outlier would hide itself.
_NORMAL_SPREADS_PER_MEAN = 1.2533


class Outlier(BaseModel):
    id: int
    name: str
    source: str
    scanner: str | None
    value: float
    usual: float = Field(description="The median of its own source and scanner.")
    spreads: float = Field(description="From that median, in robust standard deviations.")


class Distribution(BaseModel):
    measurement: str
    info: MeasurementInfo
    median: float
    edges: list[float]
    counts: dict[str, list[int]] = Field(description="By source.")
    outliers: list[Outlier]


class StainPoint(BaseModel):
    id: int
    name: str
    at: datetime = Field(description="When it was scanned.")
    hue: float
    saturation: float
    haematoxylin: float | None = None
    eosin: float | None = None
    strength: float | None = None


class SourceStain(BaseModel):
    source: str
    slides: list[StainPoint] = Field(description="Its slides of the chosen stain, oldest first.")
    drift: dict[str, float] = Field(description="From its own baseline, in standard deviations.")
    news: list[str] = Field(description="A sentence for each drift that is more than chance.")


class Cohort(BaseModel):
    slides: int = Field(description=f"The newest slides that match, up to {MOST_SLIDES:,}.")
    sources: list[str]
    measurements: list[str]
    distribution: Distribution | None
    stain: list[SourceStain]


class _Slide(NamedTuple):
    id: int
    name: str
    scanner: str | None
    at: datetime
    values: dict[str, float]


def cohort_of(site: Site, session: Session, asked: Measured) -> Cohort:
    names, kind = cohort.measurement_names(session), StainKind(asked.stain)
    usual = (each for each in (*_USUAL_MEASUREMENTS, *names) if each in names)
    name, followed = asked.measurement or next(usual, ""), FOLLOWED[kind]
    wanted = {name, *followed, marker_of(kind)}
    measured = cohort.latest(session, asked.filter(), wanted, MOST_SLIDES)
    facts = select(Slide.source_id, Slide.id, Slide.name, Slide.scanner, Slide.scanned_at)
    by_source, sources = defaultdict(list), source_names(session)
    for row in session.execute(facts.where(Slide.id.in_(measured)).order_by(*cohort.AS_SCANNED)):
        by_source[sources[row[0]]].append(_Slide._make((*row[1:], measured[row[1]])))
    stain = []
    for source_id, source in sources.items():
        if points := list(_points(by_source[source], kind)):
            drift = cohort.stain_drift(session, source_id, site.settings.inbox.get(source), kind)
            news = [
                f"{site.legend.measurement(key).label} {cohort.trend(key, spreads)}."
                for key, spreads in drift.items()
                if abs(spreads) >= cohort.NOTABLE_SPREADS
            ]
            stain.append(SourceStain(source=source, slides=points, drift=drift, news=news))
    return Cohort(
        slides=len(measured),
        sources=list(sources.values()),
        measurements=names,
        distribution=_distribution(name, site.legend.measurement(name), by_source),
        stain=stain,
    )


def _points(slides: list[_Slide], kind: StainKind) -> Iterator[StainPoint]:
    for slide in slides:
        if cohort.is_of(kind, slide.values):
            own = {quantity_of(key): slide.values[key] for key in FOLLOWED[kind]}
            yield StainPoint(id=slide.id, name=slide.name, at=slide.at, **own)


def _distribution(
    name: str, info: MeasurementInfo, by_source: dict[str, list[_Slide]]
) -> Distribution | None:
    having = {
        source: own
        for source, slides in sorted(by_source.items())
        if (own := [slide for slide in slides if name in slide.values])
    }
    if not having:
        return None
    values = {
        source: np.round([one.values[name] for one in having[source]], 9) for source in having
    }
    pooled = np.concatenate(list(values.values()))
    edges = np.histogram_bin_edges(pooled, _BINS)
    outliers = [one for source in having for one in _outliers(name, source, having[source])]
    return Distribution(
        measurement=name,
        info=info,
        median=np.median(pooled),
        edges=edges.tolist(),
        counts={source: np.histogram(own, edges)[0].tolist() for source, own in values.items()},
        outliers=sorted(outliers, key=lambda outlier: -abs(outlier.spreads))[:_MOST_OUTLIERS],
    )


def _outliers(name: str, source: str, slides: list[_Slide]) -> Iterator[Outlier]:
    """Scanners differ, so a slide is held only to its own."""
    for scanner in {slide.scanner for slide in slides}:
        own = [slide for slide in slides if slide.scanner == scanner]
        if len(values := [slide.values[name] for slide in own]) < cohort.FEWEST_SLIDES:
            continue
        usual, spread = cohort.centre_and_spread(values)
        # Where most slides have the same value, such as no ink, all the rest would be outliers.
        if 2 * values.count(usual) > len(values):
            spread = max(
                spread, _NORMAL_SPREADS_PER_MEAN * fmean(abs(one - usual) for one in values)
            )
        for slide, value in zip(own, values, strict=True):
            if abs(spreads := (value - usual) / spread) > _OUTLIER_SPREADS:
                yield Outlier(
                    id=slide.id,
                    name=slide.name,
                    source=source,
                    scanner=scanner,
                    value=value,
                    usual=usual,
                    spreads=spreads,
                )
