"""The two kinds of panel, in one style."""

from collections.abc import Mapping
from string import ascii_uppercase
from typing import TypeVar

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as models

Panel = TypeVar("Panel", stat.Panel, timeseries.Panel)

PROMETHEUS = models.DataSourceRef(type_val="prometheus", uid="${datasource}")
VERDICT_COLOURS = {"pass": "green", "review": "orange", "rescan": "red"}


def filled(panel: Panel, title: str, about: str, unit: str, queries: Mapping[str, str]) -> Panel:
    """`queries` are PromQL by legend. A tile shows the present value, and a graph its history."""
    for letter, (legend, expression) in zip(ascii_uppercase, queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(letter).legend_format(legend).expr(expression)
        panel.with_target(query.instant() if isinstance(panel, stat.Panel) else query.range())
    return panel.title(title).description(about).unit(unit).datasource(PROMETHEUS)


def steps(lowest: str, *above: tuple[float, str]) -> dashboard.ThresholdsConfig:
    levels = [models.Threshold(value, colour) for value, colour in ((None, lowest), *above)]
    return dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(levels)


def tile(title: str, about: str, unit: str, queries: Mapping[str, str]) -> stat.Panel:
    latest = common.ReduceDataOptions().calcs(["lastNotNull"])
    panel = stat.Panel().span(4).height(4).reduce_options(latest).thresholds(steps("text"))
    return filled(panel.graph_mode(options.BigValueGraphMode.NONE), title, about, unit, queries)


def graph(title: str, about: str, unit: str, queries: Mapping[str, str]) -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True).placement(options.LegendPlacement.BOTTOM)
    tooltip = common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI)
    panel = timeseries.Panel().span(8).height(8).axis_soft_min(0).fill_opacity(10)
    panel.legend(legend.display_mode(options.LegendDisplayMode.LIST)).tooltip(tooltip)
    return filled(panel, title, about, unit, queries)


def in_verdict_colours(panel: Panel) -> Panel:
    for verdict, colour in VERDICT_COLOURS.items():
        fixed = models.DynamicConfigValue("color", {"mode": "fixed", "fixedColor": colour})
        panel.override_by_regexp(f"/{verdict}$/", [fixed])
    return panel


def named(panel: stat.Panel) -> stat.Panel:
    return panel.text_mode(options.BigValueTextMode.VALUE_AND_NAME)
