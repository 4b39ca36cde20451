"""One record a slide, as JSON or CSV. Neither holds more than one report in memory."""

import csv
import json
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO, TypeAlias

from stainqc.pipeline.report import Report, printable

Results: TypeAlias = Iterable[tuple[Report, Path]]
"""Each slide's report and its result folder."""

_FACTS = ("path", "source", "format", "width", "height", "mpp", "magnification")
_PROGRESS = ("corrected", "finished_at", "folder", "verification")
_LEADING = ("slide", "state", "verdict", "reasons", *_FACTS, *_PROGRESS)
# Spreadsheets skip white space, and some take the full-width signs for the plain ones.
_FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def write_json(results: Results, stream: TextIO) -> None:
    """One array of whole reports, one a line."""
    stream.write("[")
    for index, (report, _) in enumerate(results):
        stream.write((",\n" if index else "\n") + report.model_dump_json())
    stream.write("\n]\n")


def write_csv(results: Results, stream: TextIO) -> None:
    """A column for each measurement that any slide has. Open a file with `newline=""`."""
    measured: set[str] = set()
    # The header depends on the last slide too, so the rows wait on disk.
    with tempfile.TemporaryFile("w+", encoding="ascii") as rows:
        for report, folder in results:
            measured.update(report.measurements)
            rows.write(json.dumps(_leading(report, folder) | report.measurements) + "\n")
        rows.seek(0)
        columns = [*_LEADING, *sorted(measured)]
        # Quoted text stays one cell even where the spreadsheet splits on semicolons.
        writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(as_text, columns))
        for row in map(json.loads, rows):
            cells = (row.get(column) for column in columns)
            writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells)


def as_text(text: str) -> str:
    """With an apostrophe in front if a spreadsheet would run it as a formula."""
    risky = text.lstrip().startswith(_FORMULA_SIGNS) or text.startswith(("\t", "\r", "\n"))
    return f"'{text}" if risky else text


def _leading(report: Report, folder: Path) -> dict[str, object]:
    return {
        "slide": report.slide.name,
        "state": report.state,
        "verdict": report.verdict,
        "reasons": " ".join(report.reasons),
        **{fact: getattr(report.slide, fact) for fact in _FACTS},
        "verification": report.verification.state,
        "corrected": report.corrected.state,
        "finished_at": report.finished_at and report.finished_at.isoformat(timespec="seconds"),
        "folder": printable(str(folder)),
    }
