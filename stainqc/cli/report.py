"""The `report` command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from .options import Config, Out
from .results import reading
from .selection import selecting

if TYPE_CHECKING:
    from stainqc.store.figures import Figures
    from stainqc.store.selection import Selection

_FORMATS = {".html": "html", ".htm": "html", ".csv": "csv", ".json": "json"}


@selecting
def report(
    out: Out,
    chosen: "Selection",
    form: Annotated[
        Literal["html", "csv", "json"] | None,
        typer.Option(
            "--format", case_sensitive=False, help="html, csv or json. The default follows --to."
        ),
    ] = None,
    by: Annotated[
        Literal["day", "week", "month"] | None,
        typer.Option(case_sensitive=False, help="The period for each point and CSV row."),
    ] = None,
    to: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write it here, not to standard output.")
    ] = None,
    config: Config = None,
) -> None:
    """Give first-pass rates, causes, times and drift by scanner, for a day, a week or any span."""
    from stainqc.errors import UsageError
    from stainqc.store.figures import figures

    if to and not form and to.suffix.lower() not in _FORMATS:
        raise UsageError(f"{to} should end in .html, .csv or .json, unless --format is given.")
    with reading(out, config) as (session, settings):
        chosen.check(session)
        found = figures(session, chosen, settings.inbox, by)
    if to:
        text = _text(found, chosen, form or _FORMATS[to.suffix.lower()], periods=bool(by))
        to.write_bytes(text.encode())
        _summarize(found)
    elif form in (None, "html") and sys.stdout.isatty():
        _summarize(found)
        print("For the page with its charts, add --to report.html.", file=sys.stderr)
    else:
        typer.echo(_text(found, chosen, form or "html", periods=bool(by)).encode(), nl=False)


def _text(found: "Figures", chosen: "Selection", form: str, *, periods: bool) -> str:
    if form == "html":
        from stainqc.reporting.page import report_html

        return report_html(found, chosen)
    if form == "csv":
        from stainqc.reporting.table import report_csv

        return report_csv(found, periods=periods)
    from pydantic_core import to_json

    return f"{to_json(found).decode()}\n"


def _summarize(found: "Figures") -> None:
    from stainqc.reporting.wording import duration, percent, span

    from .terminal import say, say_table

    say((span(found.since, found.until), "bold"))
    rows = [
        (
            series.scanner or "all",
            f"{(tally := series.whole).slides:,}",
            f"{tally.scans - tally.slides:,}",
            percent(tally.first_pass_rate),
            *(
                duration(own.median if own else None)
                for own in (tally.to_verdict, tally.to_release)
            ),
            ", ".join(f"{cause} {count:,}" for cause, count in list(tally.causes.items())[:3]),
        )
        for series in found.scanners + [found.total] * (len(found.scanners) != 1)
    ]
    headings = ("scanner", "slides", "repeats", "first pass", "to verdict", "to release", "causes")
    say_table(headings, rows)
    for series in found.scanners:
        for drift in series.drift:
            if drift.is_notable:
                say((f"{series.scanner}: {drift.sentence}", "yellow"))
