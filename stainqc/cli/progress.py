"""Sees a batch through at a terminal: its progress, Ctrl-C, and the summary."""

import logging
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from stainqc.daemon.batch import Batch

_INTERRUPTED = 130


def finish(batch: "Batch") -> None:
    """Takes a batch to its end and says how it went. Exits with 1 if a slide could not be done."""
    from stainqc.daemon.batch import is_whole

    from .terminal import harmless, say, say_report

    for remark in batch.remarks:
        typer.echo(harmless(remark))
    on_signals(batch.loop.ask_to_stop)
    with _progress_bars(batch.size, render=batch.loop.settings.render) as show:
        batch.finish(show)
    if batch.loop.stopping:
        say("Stopped. The same command carries on from here.")
        raise typer.Exit(_INTERRUPTED)
    causes = [*batch.unreadable, *batch.obstacles()]
    standings, troubled = Counter[str](), bool(causes)
    for cause in causes:
        say((cause, "red"))
    for report in batch.reports():
        say_report(report, reasons=report.verdict != "pass")
        standings[report.verdict or report.state] += 1
        troubled |= not is_whole(report)
        troubled |= "failed" in (report.verification.state, report.corrected.state)
    if (gone := batch.size - standings.total()) > 0:
        standings["gone before it was read"], troubled = gone, True
    summary = ", ".join(f"{count} {standing}" for standing, count in standings.most_common())
    say(
        f"{summary}. Results are in {batch.loop.results.slides}"
        if summary
        else "No slides were found."
    )
    if unsent := batch.unsent_messages():
        say((f"Messages that are not sent yet: {unsent:,}. The next run sends them.", "red"))
    raise typer.Exit(int(troubled))


def on_signals(act: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: act())


@contextmanager
def _progress_bars(size: int, *, render: bool) -> Iterator[Callable[[int, int], None] | None]:
    """Yields a function to call with the slides that are left to judge, and to finish."""
    if not sys.stderr.isatty():
        yield None  # the log tells of each slide
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from stainqc.logs import configure_logs

    configure_logs(logging.WARNING)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        judged = bars.add_task("Judging", total=size)
        corrected = bars.add_task("Correcting" if render else "Verifying", total=size)

        def show(to_judge: int, to_render: int) -> None:
            total = max(size, to_judge + to_render)
            bars.update(judged, total=total, completed=total - to_judge)
            bars.update(corrected, total=total, completed=total - to_judge - to_render)

        yield show
