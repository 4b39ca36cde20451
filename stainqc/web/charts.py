"""The charts of measurements, in the manner of the report's."""

import statistics
from itertools import pairwise
from typing import Any

from stainqc.pipeline.declarations import SHARE, MeasurementInfo
from stainqc.pipeline.legend import Legend
from stainqc.reporting.charts import SCANNER_COLOURS, Chart, as_label, axis, plotted
from stainqc.store.cohort import RECENT_SLIDES
from stainqc.store.stain_keys import HUE, SATURATION, quantity_of

from .cohort import Cohort, Distribution, SourceStain
from .rendering import quantity

_CROWDED = 300


def distribution(cohort: Cohort, found: Distribution) -> Chart:
    info, bins = found.info, list(pairwise(found.edges))
    traces = [
        _of_source(cohort, source)
        | {
            "type": "bar",
            "x": [(low + high) / 2 for low, high in bins],
            "y": counts,
            "customdata": [" to ".join(quantity(edge, info.unit) for edge in own) for own in bins],
            "hovertemplate": "%{customdata}<br>Slides: %{y:,}",
        }
        for source, counts in found.counts.items()
    ]
    figure = plotted(traces, _axis_of(info), axis("Slides"), hovermode="closest", bargap=0.08)
    caption = f"{info.description} The median is {quantity(found.median, info.unit)}."
    return Chart("distribution", info.label, caption.strip(), figure)


def drift(cohort: Cohort, legend: Legend, key: str, stain: str) -> Chart:
    info, traces = legend.measurement(key), []
    for own in cohort.stain:
        times = [f"{point.at.astimezone():%Y-%m-%d %H:%M:%S}" for point in own.slides]
        values = _values(own, key)
        medians = [
            statistics.median(values[max(end - RECENT_SLIDES, 0) : end])
            for end in range(1, len(values) + 1)
        ]
        dots = _dots(cohort, own, times, values, f"%{{x}}<br>%{{y:.3~g}} {as_label(info.unit)}")
        line = {"mode": "lines", "x": times, "y": medians, "showlegend": False, "hoverinfo": "skip"}
        colour = {"line": {"color": dots["marker"]["color"], "width": 2.5}, "zorder": 1}
        traces += [dots, _of_source(cohort, own.source) | line | colour]
    figure = plotted(traces, axis("Scanned", type="date"), _axis_of(info), hovermode="closest")
    caption = (
        f"{info.description} A dot is one {stain} slide, and opens it. A line is the median of a "
        f"source's last {RECENT_SLIDES}."
    )
    return Chart("drift", f"{info.label} over time", caption, figure)


def constellation(cohort: Cohort, legend: Legend, stain: str) -> Chart:
    keys, hover = (HUE, SATURATION), "Hue %{x:.3~g}, saturation %{y:.3~g}"
    traces = [
        _dots(cohort, own, _values(own, keys[0]), _values(own, keys[1]), hover)
        for own in cohort.stain
    ]
    across, up = (_axis_of(legend.measurement(key)) for key in keys)
    figure = plotted(traces, across, up, hovermode="closest")
    caption = f"A dot is one {stain} slide. Sources that stain and scan alike make one cloud."
    return Chart("constellation", "Stain colour", caption, figure)


def _values(own: SourceStain, key: str) -> list[float]:
    return [round(getattr(point, quantity_of(key)), 4) for point in own.slides]


def _dots(cohort: Cohort, own: SourceStain, x: object, y: object, hover: str) -> dict[str, Any]:
    trace = _of_source(cohort, own.source)
    trace["marker"] |= {"size": 4, "opacity": 0.35} if cohort.slides > _CROWDED else {"size": 7}
    return trace | {
        "mode": "markers",
        "x": x,
        "y": y,
        "ids": [str(point.id) for point in own.slides],
        "text": [as_label(point.name) for point in own.slides],
        "hovertemplate": f"<b>%{{text}}</b><br>{hover}",
    }


def _of_source(cohort: Cohort, source: str) -> dict[str, Any]:
    colour = SCANNER_COLOURS[cohort.sources.index(source) % len(SCANNER_COLOURS)]
    return {"name": as_label(source), "legendgroup": source, "marker": {"color": colour}}


def _axis_of(info: MeasurementInfo) -> dict[str, Any]:
    if info.unit == SHARE:
        return axis(as_label(info.label), tickformat=".1~%")
    return axis(as_label(f"{info.label} ({info.unit})" if info.unit else info.label))
