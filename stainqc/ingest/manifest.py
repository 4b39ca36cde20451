"""A table that gives slides their scale, stain and identity, for files that do not."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from stainqc.errors import UsageError
from stainqc.pipeline.identity import tidied
from stainqc.pipeline.report import Identity
from stainqc.sheets import is_missing, read_rows
from stainqc.slide.reading.limits import MAX_MPP, MIN_MPP

from .finder import SlideFinder
from .given import Given

_HEADINGS = {
    "slide": (
        *("file", "path", "file name", "file path", "slide file", "slide path", "slide"),
        *("slide name", "wsi", "image", "name", "slide id"),
    ),
    "mpp": (
        *("mpp", "scale", "microns per pixel", "µm per pixel", "um per pixel", "µm/px", "um/px"),
        *("µm/pixel", "um/pixel", "pixel size", "resolution"),
    ),
    "stain": ("stain", "staining", "stain type"),
    "identifier": ("identifier", "slide identifier", "barcode", "slide id", "id"),
    "case": ("case", "case id", "case number", "accession", "accession number"),
}
_SCALE = re.compile(r"(?i)(\d*[.,]?\d+(?:e[+-]?\d+)?)\s*(?:[μu]m(?:\s*/\s*(?:px|pixel))?|mpp)?")
# How a spreadsheet saves a long number that it has cut short.
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d\d")


@dataclass(frozen=True)
class Entry:
    line: int = field(compare=False)
    slide: str = field(compare=False)
    """As the table names it."""
    mpp: float | None
    identity: Identity


@dataclass(frozen=True)
class Manifest:
    path: Path
    entries: Mapping[Path, Entry]
    """By the slide's file."""
    unmatched: list[Entry]
    """The rows that name none of the given slides."""
    unlisted: int
    """How many of the given slides have no row."""

    @classmethod
    def read(cls, path: Path, found: Iterable[Given], encoding: str | None = None) -> "Manifest":
        """Raises UsageError for a wrong table, and for one that names none of these slides."""
        rows, finder = list(_entries(path, encoding or "utf-8-sig")), SlideFinder(found)
        best: dict[Path, tuple[int, list[Entry]]] = {}
        for entry in rows:
            closeness, files = finder.find(entry.slide, path.absolute().parent)
            if len(files) > 1:
                raise UsageError(
                    f"{path}, line {entry.line}: {entry.slide} could be {files[0]} or {files[1]}. "
                    "Give more of its path."
                )
            for file in files:
                if closeness > best.get(file, (-1,))[0]:
                    best[file] = closeness, []
                if closeness == best[file][0]:
                    best[file][1].append(entry)
        for file, (_, (first, *others)) in best.items():
            if other := next((other for other in others if other != first), None):
                raise UsageError(
                    f"{path}: lines {first.line} and {other.line} say different things of "
                    f"{file.name}. Keep one."
                )
        if not best:
            cause = f"The first, on line {rows[0].line}, is {rows[0].slide}." if rows else ""
            raise UsageError(f"No row of {path} names one of the given slides. {cause}".strip())
        used = {entry.line for _, entries in best.values() for entry in entries}
        return cls(
            path,
            {file: entries[0] for file, (_, entries) in best.items()},
            [entry for entry in rows if entry.line not in used],
            finder.count - len(best),
        )

    def remarks(self) -> Iterator[str]:
        """What a person should know before the slides are run."""
        for entry in self.unmatched:
            yield f"{self.path}, line {entry.line}: {entry.slide} matches no slide."
        if self.unlisted:
            yield f"Slides that have no row in {self.path}: {self.unlisted:,}."


def _entries(path: Path, encoding: str) -> Iterator[Entry]:
    rows = read_rows(path, _HEADINGS, ["slide"], encoding, encoding_option="--encoding")
    for line, cells in rows:
        if len(cells) == 1:
            raise UsageError(f"{path} has no column headed mpp, stain, identifier or case.")
        where = f"{path}, line {line}"
        given = {role: cell for role, cell in cells.items() if not is_missing(cell)}
        if "slide" not in given:
            if given:
                raise UsageError(f"{where}: no slide is named. Fill it in or delete the row.")
            continue
        slide, scale = given.pop("slide"), given.pop("mpp", None)
        for role, text in given.items():
            if _ROUNDED_NUMBER.fullmatch(text):
                raise UsageError(
                    f"{where}: the spreadsheet has rounded the {role} to {text}. Format that "
                    "column as text, and enter it again."
                )
            if not tidied(text):
                raise UsageError(f"{where}: the {role} is too long to be one.")
        yield Entry(line, slide, _mpp(scale, where) if scale else None, Identity(**given))


def _mpp(cell: str, where: str) -> float:
    number = _SCALE.fullmatch(unicodedata.normalize("NFKC", cell))
    if number and MIN_MPP <= (mpp := float(number[1].replace(",", "."))) <= MAX_MPP:
        return mpp
    raise UsageError(
        f"{where}: the scale is {cell:.40}. Give µm a pixel, from {MIN_MPP:g} to {MAX_MPP:g}: "
        "a 20× scan has about 0.5."
    )
