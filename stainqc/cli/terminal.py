"""What a person at a terminal sees. A file's name is always shown as text."""

import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from stainqc.pipeline.report import Report

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_STYLES = {"pass": "green", "review": "yellow", "rescan": "red"}
_STYLES |= dict.fromkeys(("damaged", "unsupported", "failed"), "magenta")


def harmless(text: object) -> str:
    """Escapes the characters with which a name could steer a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(*parts: str | tuple[str, str]) -> None:
    """Each part is text, or text and its style."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    line = Text.assemble(*((harmless(text), style) for text, style in styled))
    Console(soft_wrap=True).print(line)


def say_report(report: "Report", *, reasons: bool = True) -> None:
    standing = report.verdict or report.state
    say(
        (f"{standing:<12}", f"bold {_STYLES.get(standing, '')}"),
        report.slide.folder or report.slide.name,
    )
    causes = [report.corrected.cause or ""] if report.corrected.state == "failed" else []
    for reason in [*(report.reasons if reasons else ()), *causes]:
        say(" " * 12, (reason, "dim"))


def say_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if cell is None else harmless(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)
