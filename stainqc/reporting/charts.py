"""The report's charts, as Plotly figures with no colours of a light or a dark page."""

import html
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from stainqc.store.drift import DYES
from stainqc.store.figures import Figures, Series, Tally

from .wording import OUTCOMES, time_unit

OUTCOME_COLOURS = {
    "pass": "#3f9b6d",
    "review": "#e3a72f",
    "rescan": "#cf4a45",
    "unjudged": "#8b8fa3",
}
# More lines than these cannot be told apart, so only the busiest scanners are drawn.
SCANNER_COLOURS = ("#7a48b5", "#1e8fbf", "#d9772b", "#c2559a", "#35a79c", "#8a6d3b", "#5f6fd0")
_GRID = "rgba(128, 128, 140, 0.2)"
_MOST_CAUSES, _MOST_MARKERS = 10, 45
_FEWEST_ROWS, _FEW_SCANS = 4, 8
_DAY_MS = 86_400_000
_DATES = {"day": "%a %-d %b %Y", "week": "Week of %-d %b %Y", "month": "%B %Y"}
_OF_OUTCOMES = "Rescans count too. A file that is not judged is damaged, unsupported or failed."
_WAITS = {
    "verdict": "From a scan's arrival to its verdict.",
    "release": "From its arrival until it had passed and was verified, or was accepted.",
}

Trace = dict[str, Any]


@dataclass(frozen=True)
class Chart:
    key: str
    title: str
    caption: str
    figure: dict[str, Any]


def charts_of(found: Figures) -> list[Chart]:
    """Those that have something to show, which a single bar has not."""
    if len(found.starts) == len(found.scanners) == 1:
        return [chart for chart in (_only_outcomes(found), _causes(found)) if chart.figure["data"]]
    charts = [_outcomes(found), _first_pass_rate(found), _causes(found), *_times(found)]
    return [chart for chart in (*charts, *_dyes(found)) if chart.figure["data"]]


def _outcomes(found: Figures) -> Chart:
    places, names = _places(found, found.total)
    traces = [
        {
            "type": "bar",
            "name": label,
            "x": names,
            "y": [tally.outcomes[outcome] if tally else 0 for tally in places],
            "marker": {"color": OUTCOME_COLOURS[outcome]},
            "hovertemplate": "%{y:,}",
        }
        for outcome, label in OUTCOMES.items()
        if found.total.whole.outcomes[outcome]
    ]
    figure = _figure(found, traces, "Scans", **_whole_numbers(traces, "y"))
    return Chart("outcomes", f"Scans by {_across(found)}", _OF_OUTCOMES, figure)


def _only_outcomes(found: Figures) -> Chart:
    counts = found.total.whole.outcomes
    colours = [OUTCOME_COLOURS[outcome] for outcome in counts]
    bars = _bars("Scans", [OUTCOMES[outcome] for outcome in counts], list(counts.values()), colours)
    figure = _sideways(found, [bars | {"showlegend": False}])
    return Chart("outcomes", "Scans by verdict", _OF_OUTCOMES, figure)


def _places(found: Figures, series: Series) -> tuple[list[Tally | None], list[str]]:
    """Along a chart: the periods, or the scanners if there is only one period."""
    if len(found.starts) > 1:
        return [series.periods.get(day) for day in found.starts], list(map(str, found.starts))
    own = found.scanners[: len(SCANNER_COLOURS)] if series.scanner is None else [series]
    return [each.whole for each in own], [_name(each) for each in own]


def _across(found: Figures) -> str:
    return found.step if len(found.starts) > 1 else "scanner"


def _first_pass_rate(found: Figures) -> Chart:
    traces = _by_scanner(found, lambda tally: tally.first_pass_rate, "%{y:.1%}")
    caption = "The share of slides whose first scan passed. A rescan does not mend it."
    figure = _figure(found, traces, "Share of slides", tickformat=".1~%", maxallowed=1.01)
    return Chart("first-pass", "First-pass rate", caption, figure)


def _causes(found: Figures) -> Chart:
    causes = list(found.total.whole.causes)[:_MOST_CAUSES]
    drawn, others = found.scanners[: len(SCANNER_COLOURS)], found.scanners[len(SCANNER_COLOURS) :]
    groups = [(_name(one), [one], own) for one, own in zip(drawn, SCANNER_COLOURS, strict=False)]
    labels = [as_label(cause[:1].upper() + cause[1:]) for cause in causes]
    traces = [
        _bars(
            name,
            labels,
            [sum(one.whole.causes.get(cause, 0) for one in group) for cause in causes],
            colour,
        )
        for name, group, colour in (*groups, ("Others", others, OUTCOME_COLOURS["unjudged"]))
        if any(one.whole.causes for one in group)
    ]
    caption = "A scan with several causes counts under each."
    return Chart("causes", "Why scans were held", caption, _sideways(found, traces))


def _bars(name: str, labels: list[str], counts: list[int], colour: str | list[str]) -> Trace:
    shape = {"type": "bar", "orientation": "h", "marker": {"color": colour}}
    return shape | {"name": name, "y": labels, "x": counts, "hovertemplate": "%{x:,}"}


def _sideways(found: Figures, traces: list[Trace]) -> dict[str, Any]:
    # Room for a few bars at least, or one would fill the chart.
    rows = max([_FEWEST_ROWS, *(len(trace["y"]) for trace in traces)])
    figure = _figure(found, traces, "", type="category", range=[rows - 0.5, -0.5], showgrid=False)
    across = axis("Scans", **_whole_numbers(traces, "x"))
    figure["layout"] |= {"xaxis": across, "hovermode": "y unified"}
    return figure


def _whole_numbers(traces: list[Trace], key: str) -> dict[str, Any]:
    """An axis of few scans would mark halves."""
    most = max(map(sum, zip(*(trace[key] for trace in traces), strict=True)), default=0)
    return {"tickformat": ",d"} | ({"dtick": 1} if most < _FEW_SCANS else {})


def _times(found: Figures) -> Iterator[Chart]:
    for end, caption in _WAITS.items():
        unit, length = time_unit(_median(end, 1, found.total.whole) or 0)
        traces = _by_scanner(found, partial(_median, end, length), f"%{{y:.1f}} {unit}")
        figure = _figure(found, traces, f"Median ({unit})", rangemode="tozero")
        yield Chart(end, f"Time to {end}", caption, figure)


def _median(end: str, unit_seconds: int, tally: Tally) -> float | None:
    times = getattr(tally, f"to_{end}")
    return times and times.median / unit_seconds


def _dyes(found: Figures) -> Iterator[Chart]:
    for dye in DYES:
        traces = _by_scanner(found, partial(_density, dye), "%{y:.3f}")
        news = [
            f"{series.scanner}: {drift.sentence}"
            for series in found.scanners
            for drift in series.drift
            if drift.dye == dye and drift.is_notable
        ]
        caption = " ".join(["The mean of the H&E slides. Lower is paler.", *news])
        figure = _figure(found, traces, "Optical density", rangemode="tozero")
        yield Chart(dye, dye.capitalize(), caption, figure)


def _density(dye: str, tally: Tally) -> float | None:
    return tally.stain.get(dye)


def _by_scanner(found: Figures, value: Callable[[Tally], float | None], hover: str) -> list[Trace]:
    traces = []
    for series, colour in zip(found.scanners, SCANNER_COLOURS, strict=False):
        places, names = _places(found, series)
        values = [tally and value(tally) for tally in places]
        known = sum(each is not None for each in values)
        line = {
            "mode": "lines+markers" if known <= _MOST_MARKERS else "lines",
            "line": {"color": colour, "width": 2},
            "connectgaps": True,
        }
        trace = {"name": _name(series), "x": names, "y": values, "hovertemplate": hover}
        shape = line if len(found.starts) > 1 else {"type": "bar"}
        if known:
            traces.append(trace | shape | {"marker": {"color": colour}})
    return traces


def _name(series: Series) -> str:
    return as_label(series.scanner or "")


def as_label(text: str) -> str:
    """Plotly reads tags and links in a label."""
    return html.escape(text, quote=False)


def axis(title: str, **own: Any) -> dict[str, Any]:
    plain = {"automargin": True, "fixedrange": True, "gridcolor": _GRID, "zerolinecolor": _GRID}
    return plain | {"title": {"text": title, "standoff": 10}, "ticklabelstandoff": 4} | own


def _figure(found: Figures, traces: list[Trace], title: str, **up: Any) -> dict[str, Any]:
    # Scanners' names are long, so those that the legend gives are not repeated.
    in_legend = all(trace["x"] == [trace["name"]] for trace in traces)
    across: dict[str, Any] = {"type": "category", "showticklabels": not in_legend}
    if len(found.starts) > 1:
        across = {"type": "date", "hoverformat": _DATES[found.step]}
        if found.step == "day" and len(found.starts) < 10:  # or it would mark the hours
            across |= {"dtick": _DAY_MS, "tickformat": "%a %-d"}
    return plotted(traces, axis("", showgrid=False, **across), axis(title, **up))


def plotted(
    traces: list[Trace], across: dict[str, Any], up: dict[str, Any], **own: Any
) -> dict[str, Any]:
    layout = {
        "xaxis": across,
        "yaxis": up,
        "barmode": "stack",
        "bargap": 0.3,
        "hovermode": "x unified",
        "showlegend": True,
        "legend": {
            "orientation": "h",
            "traceorder": "normal",
            "x": 0,
            "y": 1.02,
            "yanchor": "bottom",
        },
        "margin": {"t": 10, "r": 10, "b": 10, "l": 10},
        "paper_bgcolor": "rgba(0, 0, 0, 0)",
        "plot_bgcolor": "rgba(0, 0, 0, 0)",
    }
    return {"data": traces, "layout": layout | own}
