"""The commands that read results."""

import itertools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from .options import AsJson, Config, Out, SlideName
from .selection import selecting

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from stainqc.settings import Settings
    from stainqc.store.selection import Selection

_MOST_CAUSES = 10


@contextmanager
def reading(out: Path, config: Path | None) -> Iterator[tuple["Session", "Settings"]]:
    from stainqc.settings import load_settings
    from stainqc.store.database import Database

    settings = load_settings(config)
    with Database(out, settings) as database, database.reading() as session:
        yield session, settings


def status(out: Out, config: Config = None, as_json: AsJson = False) -> None:
    """Count slides by verdict and state, with the backlog and the last hour's throughput."""
    from stainqc.store.folder import ResultsFolder
    from stainqc.store.status import status_of

    with reading(out, config) as (session, settings):
        found = status_of(session, ResultsFolder(out), settings)
    if as_json:
        typer.echo(found.model_dump_json(indent=2).encode())
        return
    from .terminal import say, say_table

    standings = list(dict.fromkeys(name for counts in found.sources.values() for name in counts))
    rows = [
        (source, *(counts.get(standing, 0) for standing in standings))
        for source, counts in found.sources.items()
    ]
    say_table(("source", *standings), rows)
    for job, work in found.jobs.items():
        oldest = f" (the oldest for {work.oldest_seconds:,.0f} s)" if work.backlog else ""
        done = f"{work.slides_last_hour:,}, with {work.gigapixels_last_hour:,.2f} gigapixels"
        say(f"Slides to {job}: {work.backlog:,}{oldest}. Done in the last hour: {done}.")
    if found.render_paused:
        say((f"Rendering is paused: only {found.free_gb:.1f} GB of disk is free.", "red"))
    for cause, count in itertools.islice(found.held_up.items(), _MOST_CAUSES):
        say((f"Slides held up: {count:,}, by {cause}.", "red"))
    if len(found.held_up) > _MOST_CAUSES:
        say((f"Further causes, which --json lists: {len(found.held_up) - _MOST_CAUSES:,}.", "red"))
    if found.unsent_messages:
        say((f"Messages that are not sent yet: {found.unsent_messages:,}.", "red"))
    say(f"Slides released: {found.released:,}. Held: {found.held:,}.")
    for name, own in found.destinations.items():
        oldest = f" (the oldest for {own.oldest_seconds:,.0f} s)" if own.waiting else ""
        say(f"Delivered to {name}: {own.delivered:,}. Waiting: {own.waiting:,}{oldest}.")
        if own.fault:
            say((f"  It takes no slides: {own.fault}", "red"))
        for cause, count in own.causes.items():
            say((f"  Failed, and tried again ({count:,}): {cause}", "red"))
        if own.recalled:
            say((f"  Recalled, and not deleted there: {own.recalled:,}.", "red"))


def show(slide: SlideName, out: Out, config: Config = None, as_json: AsJson = False) -> None:
    """Print one slide's verdict, reasons, measurements and history."""
    from stainqc.store.folder import ResultsFolder
    from stainqc.store.history import history_of
    from stainqc.store.queries import find_slide, report_for

    from .terminal import say, say_report, say_table

    with reading(out, config) as (session, _):
        found = find_slide(session, slide, out)
        report, history = report_for(session, found), history_of(session, found)
    if as_json:
        typer.echo(report.model_dump_json(indent=2).encode())
        return
    say_report(report)
    say(f"Slide {found.id}: {report.slide.path}")
    if found.scanned_at:
        say(f"Scanned: {found.scanned_at.astimezone():%Y-%m-%d %H:%M}, {found.scanner}")
    for part, value in report.identity or ():
        say(f"{part.capitalize()}: {value or 'none'}")
    if found.folder:
        say(f"Results: {ResultsFolder(out).of(found.folder)}")
    if found.finished_at and not ResultsFolder(out).of(found.folder).exists():
        say(("That folder has been deleted. `stainqc retry` makes it again.", "red"))
    say(f"Verification: {report.verification.state}. {report.verification.cause or ''}")
    say(f"Corrected slide: {report.corrected.state}. {report.corrected.cause or ''}")
    say(f"The slide is {found.gate or 'not released yet'}.")
    for each in report.deliveries:
        named = f" as {each.name}" if each.name else ""
        say(f"Delivery to {each.destination}: {each.state}{named}. {each.cause or ''}")
    stages = [
        (name, stage.outcome, f"{stage.seconds:.2f}", stage.backend, stage.cause)
        for name, stage in report.stages.items()
    ]
    measurements = [(name, f"{value:.4g}") for name, value in report.measurements.items()]
    entries = [
        (f"{each.at.astimezone():%Y-%m-%d %H:%M}", each.what, each.by, each.note)
        for each in history
    ]
    for headings, rows in (
        (("stage", "outcome", "seconds", "back end", ""), stages),
        (("measurement", "value"), measurements),
        (("when", "what", "by", ""), entries),
    ):
        if rows:
            say()
            say_table(headings, rows)


@selecting
def export(
    out: Out,
    chosen: "Selection",
    table_format: Annotated[
        Literal["json", "csv", "histoqc"],
        typer.Option("--format", case_sensitive=False, help="json (one array), csv or histoqc."),
    ] = "json",
    pictures: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="For histoqc: the pictures' folder; OUT/histoqc unless set.",
        ),
    ] = None,
    no_pictures: Annotated[
        bool, typer.Option("--no-pictures", help="For histoqc: write no pictures.")
    ] = False,
    config: Config = None,
) -> None:
    """Write one record a slide, with people's decisions, to standard output."""
    from stainqc.export.tables import write_csv, write_json
    from stainqc.pipeline.report import HISTOQC_FOLDER
    from stainqc.store.exported import decided_reports
    from stainqc.store.folder import ResultsFolder

    folder = ResultsFolder(out)
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    with reading(out, config) as (session, _):
        chosen.check(session)
        results = (
            (report, folder.of(slide.folder or slide.name))
            for slide, report in decided_reports(session, chosen)
        )
        if table_format == "histoqc":
            from stainqc.export.histoqc import write_histoqc

            pictures = None if no_pictures else pictures or out / HISTOQC_FOLDER
            write_histoqc(results, sys.stdout, pictures)
            if pictures:
                print(f"For HistoQC's viewer, save this as {pictures}/results.tsv", file=sys.stderr)
        else:
            (write_json if table_format == "json" else write_csv)(results, sys.stdout)
