"""The report as one HTML file, which needs no network."""

from datetime import datetime
from importlib import resources
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from stainqc.store.figures import Figures
from stainqc.store.selection import Selection

from . import wording
from .charts import OUTCOME_COLOURS, SCANNER_COLOURS, charts_of


def report_html(found: Figures, chosen: Selection) -> str:
    own, charts = resources.files(__package__), charts_of(found)
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "duration": wording.duration,
        "percent": wording.percent,
        "number": "{:,}".format,
    }
    limits = {"Scanner": chosen.scanner, "Source": chosen.source, "Case": chosen.case}
    return environment.from_string((own / "report.html").read_text("utf-8")).render(
        found=found,
        span=wording.span(found.since, found.until),
        limits=[f"{what} {name}" for what, name in limits.items() if name],
        made=datetime.now().astimezone(),
        outcomes=wording.OUTCOMES,
        outcome_colours=OUTCOME_COLOURS,
        scanner_colours=SCANNER_COLOURS,
        charts=charts,
        style=(own / "report.css").read_text("utf-8"),
        plotly=_plotly_script() if charts else "",
    )


def _plotly_script() -> str:
    """Found without importing the package, which is slow."""
    package = find_spec("plotly")
    assert package and package.origin
    return (Path(package.origin).parent / "package_data/plotly.min.js").read_text("utf-8")
