"""Patches listed in a table."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import structlog

from stainqc import Row, UsageError, is_missing, read_rows

from .labelled import Patch

log = structlog.get_logger()

HEADINGS = {
    "file": ("file", "path", "image", "filename", "filepath", "imagepath", "patch"),
    "label": ("label", "class", "category"),
    "centre": ("centre", "center", "domain", "site", "lab", "hospital", "source"),
    "slide": ("slide", "slideid", "slidename", "wsi", "case", "caseid", "patient", "patientid"),
}


def read_table(table: Path, named: Mapping[str, str | None], encoding: str) -> list[Patch]:
    """`named` holds the headings that the user gave, by role. Paths start at the table's folder."""
    given = {role: (heading,) for role, heading in named.items() if heading}
    rows = list(
        read_rows(
            table,
            {**HEADINGS, **given},
            ("file", "label", *given),
            encoding,
            encoding_option="--encoding",
            column_option="--{role}-column",
        )
    )
    spelling = {role: _usual_spellings(rows, role) for role in ("label", "centre", "slide")}
    lines: dict[Path, int] = {}
    patches = []
    for line, cells in rows:
        where = f"{table}, line {line}"
        for role, value in cells.items():
            if role != "slide" and is_missing(value):
                raise UsageError(
                    f"{where}: the {role} is {value or 'empty'}. Fill it in or delete the row."
                )
        file = table.parent / cells["file"].replace("\\", "/")
        if not os.path.isfile(file):  # Path.is_file raises for an overlong name
            raise UsageError(
                f"{where}: there is no file {str(file)[:300]}. Paths start at the table's folder."
            )
        if lines.setdefault(file, line) != line:
            raise UsageError(f"{where}: {cells['file']} is on line {lines[file]} too. Keep one.")
        names = {role: usual[cells.get(role, "")] for role, usual in spelling.items()}
        patches.append(Patch(file, **names))
    return patches


def _usual_spellings(rows: Sequence[Row], role: str) -> dict[str, str]:
    """Maps `Tumour` and `tumour`, or `1` and `1.0`, to whichever of them is the more common."""
    usual: dict[str, str] = {"": ""}
    spellings = {}
    for value, _ in Counter(cells.get(role, "") for _, cells in rows).most_common():
        key = " ".join(unicodedata.normalize("NFKC", value).casefold().split())
        key = "" if is_missing(key) else re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", key)
        spellings[value] = usual.setdefault(key, value)
        if key and spellings[value] != value:
            log.warning("two spellings are read as one", column=role, spellings=(value, usual[key]))
    return spellings
