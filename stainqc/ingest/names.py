"""What a name says of a file: that it is a slide's companion, may be one, or is scaffolding."""

import re
from collections.abc import Container
from typing import Literal, TypeAlias

from stainqc.slide.formats.extensions import PLAIN

# `run scans/*` names these too.
NOT_PICTURES = {".xml", ".json", ".geojson", ".ndpa", ".ini", ".dat", ".opt", ".db", ".md5", ".pdf"}
NOT_PICTURES |= {".txt", ".csv", ".tsv", ".md", ".log", ".toml", ".dcm", ".qpdata", ".ngr", ".xlsx"}

_SYSTEM_FOLDERS = {"@eadir", "#recycle", "#snapshot", "$recycle.bin", "lost+found", "__macosx"}
_SYSTEM_FOLDERS |= {"system volume information"}
_TIFFS = {".tif", ".tiff"}
_PICTURES = {*PLAIN, *_TIFFS, ".bmp", ".gif"}
_PRIVATE = "label|macro|barcode"
_WORDS = f"{_PRIVATE}|thumbnail|thumb|preview|overview|map"
_HINT = re.compile(_WORDS, re.I)
_KIND = rf"(?:slide[ _-]?)?(?P<kind>{_WORDS})(?:[ _-]?(?:image|img|photo))?"
# What scanners, browsers and file managers add to keep names apart.
_COUNTERS = r"(?:[\d ._()-]|copy|ome)*"
_KIND_LAST = re.compile(rf"(?P<slide>.*?)(?P<gap>[ ._-]*){_KIND}{_COUNTERS}", re.I | re.S)
_KIND_FIRST = re.compile(rf"{_KIND}[ ._-]*(?P<slide>.+?)(?: ?\(\d+\))?", re.I | re.S)
# A word ends where no small letter follows, so "LabelS12" has one and "macrophage" has none.
_PRIVATE_WORD = re.compile(
    r"(?:[Ll]abel|[Mm]acro|[Bb]ar[Cc]ode)(?:image|img)?(?![a-z])"
    r"|(?:LABEL|MACRO|BARCODE)(?:IMAGE|IMG)?(?![A-Z])"
)

Kinship: TypeAlias = Literal["companion", "doubtful", "none"]


def is_hidden(name: str) -> bool:
    """Also the temporary names under which rsync, browsers and Office write."""
    return name.startswith((".", "~")) or name.lower() in _SYSTEM_FOLDERS


def split_extension(name: str) -> tuple[str, str]:
    stem, dot, extension = name.rpartition(".")
    return (stem, dot + extension.lower()) if dot else (name, "")


def kinship(name: str, scans: Container[str], *, in_inbox: bool = False) -> Kinship:
    """`scans` holds the lower-case names and stems of the scanner files in the same folder.

    A thumbnail is a slide unless its scan lies beside it, or it is in an inbox, where its scan may
    be yet to come or gone already. A name is doubtful if a label or a real scan could have it.
    """
    stem, extension = split_extension(name)
    if extension not in _PICTURES or not _HINT.search(stem):
        return "none"
    last, first = _KIND_LAST.fullmatch(stem), _KIND_FIRST.fullmatch(stem)
    if any(found and found["slide"].lower() in scans for found in (last, first)):
        return "companion"
    if last and extension not in _TIFFS:
        loose = in_inbox and last["slide"] and last["gap"]
        if loose or re.fullmatch(_PRIVATE, last["kind"], re.I):
            return "companion"
    return "doubtful" if _PRIVATE_WORD.search(stem) else "none"
