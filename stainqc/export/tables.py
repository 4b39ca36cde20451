"""One record a slide, as JSON or CSV. Neither holds more than one report in memory."""

import csv
import json
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TextIO, TypeAlias

from stainqc.pipeline.causes import causes_of
from stainqc.pipeline.decided import DecidedReport
from stainqc.pipeline.report import Identity, Report, printable

Results: TypeAlias = Iterable[tuple[Report, Path]]
"""Each slide's report and its result folder."""

_FACTS = ("path", "source", "format", "width", "height", "mpp", "magnification")
_PROGRESS = ("corrected", "finished_at", "folder", "verification")
_SCAN = ("id", *Identity.model_fields, "scanner", "scanned_at", "causes", "released")
_DECIDED = ("decision", "decided_by", "decided_at", "note", "marked_wrong", "rescanned_as")
_LEADING = ("slide", "state", "verdict", "reasons", *_FACTS, *_PROGRESS, *_SCAN, *_DECIDED)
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
        write_rows(stream, [*_LEADING, *sorted(measured)], map(json.loads, rows))


def write_rows(
    stream: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, object]]
) -> None:
    """CSV in which no text can become a formula."""
    # Quoted text stays one cell even where the spreadsheet splits on semicolons.
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(as_text, columns))
    for row in rows:
        cells = map(row.get, columns)
        writer.writerow([as_text(cell) if isinstance(cell, str) else cell for cell in cells])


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
        "finished_at": _time(report.finished_at),
        "folder": printable(str(folder)),
        "id": report.slide.id,
        **vars(report.identity or Identity()),
        "scanner": report.slide.scanner,
        "scanned_at": _time(report.slide.scanned_at),
        "causes": ", ".join(causes_of(report)),
        "released": "yes" if report.released else "no",
        **(_decided(report) if isinstance(report, DecidedReport) else {}),
    }


def _decided(report: DecidedReport) -> dict[str, object]:
    ruling = next(reversed(report.in_force(report.decision)), None)
    marked = {made.reason for made in report.in_force("wrong")}
    return {
        "decision": report.decision,
        "decided_by": ruling and ruling.person,
        "decided_at": _time(ruling.made_at if ruling else None),
        "note": ruling and ruling.note,
        "marked_wrong": " ".join(reason for reason in report.reasons if reason in marked),
        "rescanned_as": report.rescanned_as,
    }


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="seconds") if moment else None
