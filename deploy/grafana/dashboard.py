"""The Grafana dashboard.

python deploy/grafana/dashboard.py > deploy/grafana/dashboards/stainqc.json
"""

import itertools
import json

from grafana_foundation_sdk.builders import common, dashboard, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as models
from panels import PROMETHEUS, graph, in_verdict_colours, named, steps, tile

SOURCE = 'source=~"$source"'
# The same limit as the StainQCStainDrift alert.
DRIFT_LIMIT = 2


def hourly(series: str, by: str = "") -> str:
    """Scanners deliver a few slides a minute at most, so a shorter window would only flicker."""
    return f"sum by ({by}) (increase({series}[1h]))"


JUDGED = hourly(f"stainqc_verdicts_total{{{SOURCE}}}", "source")


def in_range(series: str, by: str) -> str:
    return f"round(sum by ({by}) (increase({series}[$__range])))"


def mean_seconds(histogram: str, by: str) -> str:
    return f"{hourly(f'{histogram}_sum', by)} / {hourly(f'{histogram}_count', by)}"


def time_to_verdict(quantile: float) -> str:
    buckets = hourly("stainqc_time_to_verdict_seconds_bucket", "le")
    return f"histogram_quantile({quantile}, {buckets})"


def now() -> list[stat.Panel]:
    health = {
        "daemon": 'min(up{job="stainqc"})',
        "work": "min(stainqc_healthy)",
        "database": "min(stainqc_database_up)",
        "{{source}}": f"min by (source) (stainqc_inbox_available{{{SOURCE}}})",
        "to {{destination}}": "min by (destination) (stainqc_destination_up)",
    }
    words = {"0": models.ValueMappingResult("down"), "1": models.ValueMappingResult("up")}
    return [
        named(tile("Health", "The daemon and all that it depends on.", "none", health))
        .span(8)
        .mappings([models.ValueMap(options=words)])
        .thresholds(steps("red", (1, "green"))),
        named(
            in_verdict_colours(
                tile(
                    "Verdicts",
                    "Slides judged in the chosen time.",
                    "none",
                    {"{{verdict}}": in_range(f"stainqc_verdicts_total{{{SOURCE}}}", "verdict")},
                )
            )
        ).span(8),
        tile(
            "Waiting for a verdict",
            "Slides that are queued or being judged.",
            "none",
            {"slides": 'sum(stainqc_backlog{task="judge"})'},
        ),
        tile(
            "Back end",
            "What runs the networks.",
            "none",
            {"{{backend}}": "max by (backend) (stainqc_backend_info)"},
        ).text_mode(options.BigValueTextMode.NAME),
    ]


def throughput() -> list[timeseries.Panel]:
    return [
        graph(
            "Slides an hour",
            "Slides judged in the hour before each point.",
            "none",
            {"{{source}}": JUDGED},
        ),
        graph(
            "Gigapixels an hour",
            "Full-resolution pixels of each task in the hour before each point.",
            "none",
            {"{{task}}": hourly("stainqc_pixels_total", "task") + " / 1e9"},
        ),
        graph(
            "Time to verdict",
            "From a slide's arrival to its verdict, over the hour before each point.",
            "s",
            {"median": time_to_verdict(0.5), "95th percentile": time_to_verdict(0.95)},
        ),
        graph(
            "Backlog",
            "Slides that wait for the task or are in it, and those that the machine holds up.",
            "none",
            {
                "{{task}}": "sum by (task) (stainqc_backlog)",
                "held up": "sum(stainqc_slides_held_up)",
            },
        ),
        graph(
            "Age of the backlog",
            "How long the oldest slide has waited.",
            "s",
            {"{{task}}": "max by (task) (stainqc_backlog_age_seconds)"},
        ),
        graph(
            "Stage times",
            "Each stage's mean time on a slide, over the hour before each point.",
            "s",
            {"{{stage}}": mean_seconds("stainqc_stage_seconds", "stage")},
        ),
    ]


def quality() -> list[timeseries.Panel]:
    verdicts = hourly(f"stainqc_verdicts_total{{{SOURCE}}}", "source, verdict")
    rescans = hourly(f'stainqc_verdicts_total{{{SOURCE}, verdict="rescan"}}', "source")
    causes = hourly(f"stainqc_flags_total{{{SOURCE}}}", "source, stage, verdict")
    lines = common.GraphThresholdsStyleConfig().mode(options.GraphThresholdsStyleMode.DASHED)
    panels = [
        in_verdict_colours(
            graph(
                "Verdicts by source",
                "In the hour before each point.",
                "none",
                {"{{source}}: {{verdict}}": verdicts},
            )
        ),
        graph(
            "Causes by source",
            "Slides that each stage held back in the hour before each point.",
            "none",
            {"{{source}}: {{stage}}, {{verdict}}": f"{causes} > 0"},
        ).no_value("No slide was held back"),
        graph(
            "Rescan rate",
            "The share of slides to be rescanned, in the hour before each point.",
            "percentunit",
            {"{{source}}": f"{rescans} / {JUDGED}"},
        ),
        graph(
            "Stain drift",
            "Recent slides of each stain against a source's first, in standard deviations.",
            "none",
            {"{{source}}, {{stain}}: {{quantity}}": f"stainqc_stain_drift{{{SOURCE}}}"},
        )
        .no_value("Too few slides so far")
        .fill_opacity(0)
        .axis_soft_min(-DRIFT_LIMIT - 1)
        .axis_soft_max(DRIFT_LIMIT + 1)
        .thresholds(steps("transparent", (-DRIFT_LIMIT, "orange"), (DRIFT_LIMIT, "orange")))
        .thresholds_style(lines),
    ]
    return [panel.span(12) for panel in panels]


def delivery() -> list[timeseries.Panel]:
    return [
        graph(
            "Released and held",
            "Slides in the database.",
            "none",
            {"{{gate}}": "sum by (gate) (stainqc_gate_slides)"},
        ),
        graph(
            "Deliveries that are open",
            "Those that wait or have failed, and slides that were recalled after their delivery.",
            "none",
            {
                "{{destination}}: {{state}}": (
                    'sum by (destination, state) (stainqc_deliveries{state!="delivered"})'
                )
            },
        ).no_value("No destination is set"),
        graph(
            "Wait for delivery",
            "How long the oldest slide has waited for each destination.",
            "s",
            {"{{destination}}": "max by (destination) (stainqc_delivery_age_seconds)"},
        ).no_value("No destination is set"),
    ]


def machine() -> list[timeseries.Panel]:
    return [
        graph(
            "Failures",
            "Failed attempts, stages and slides in the hour before each point.",
            "none",
            {"{{kind}}": hourly("stainqc_errors_total", "kind")},
        ),
        graph(
            "Workers",
            "Workers for each task, and how many are busy.",
            "none",
            {
                "{{task}}: busy": "sum by (task) (stainqc_workers_busy)",
                "{{task}}: all": "sum by (task) (stainqc_workers)",
            },
        ),
        graph(
            "Disk",
            "Free space for results. Rendering pauses at the floor.",
            "decbytes",
            {"free": "min(stainqc_disk_free_bytes)", "floor": "max(stainqc_disk_floor_bytes)"},
        ),
    ]


def build() -> models.Dashboard:
    sources = (
        dashboard.QueryVariable("source")
        .label("Source")
        .datasource(PROMETHEUS)
        .query("label_values(stainqc_verdicts_total, source)")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .multi(True)
        .include_all(True)
        .all_value(".*")
        .current(models.VariableOption(text="All", value="$__all"))
    )
    board = (
        dashboard.Dashboard("stainqc")
        .uid("stainqc")
        .refresh("1m")
        .time("now-24h", "now")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Prometheus").type("prometheus")
        )
        .with_variable(sources)
    )
    rows = {"Now": now(), "Throughput": throughput(), "Quality": quality()}
    rows |= {"Delivery": delivery(), "Machine": machine()}
    numbers = itertools.count(1)
    for title, panels in rows.items():
        board.with_row(dashboard.Row(title).id(next(numbers)))
        for panel in panels:
            board.with_panel(panel.id(next(numbers)))
    return board.build()


if __name__ == "__main__":
    print(json.dumps(build(), cls=JSONEncoder, indent=2, sort_keys=True))
