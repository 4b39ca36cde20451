"""Which names are slides, and which are their companions or a copy's scaffolding."""

import re
from collections.abc import Container

PLAIN = {".png", ".jpg", ".jpeg"}
_OPENSLIDE = {".svs", ".tif", ".tiff", ".btf", ".tf8", ".ndpi", ".vms", ".vmu", ".scn", ".mrxs"}
_OPENSLIDE |= {".svslide", ".bif", ".czi", ".avs", ".qptiff"}
# These cannot be read, but a lab that drops one in should be told so.
_UNREADABLE = {".isyntax", ".i2syntax", ".vsi", ".kfb", ".sdpc", ".lif", ".nd2", ".mds", ".tmap"}
SLIDE_EXTENSIONS = frozenset(PLAIN | _OPENSLIDE | _UNREADABLE)
# `run scans/*` names these too.
NOT_PICTURES = {".xml", ".json", ".geojson", ".ndpa", ".ini", ".dat", ".opt", ".db", ".md5", ".pdf"}
NOT_PICTURES |= {".txt", ".csv", ".tsv", ".md", ".log", ".toml", ".dcm", ".qpdata", ".ngr", ".xlsx"}

_SYSTEM_FOLDERS = {"@eadir", "#recycle", "#snapshot", "$recycle.bin", "lost+found", "__macosx"}
_SYSTEM_FOLDERS |= {"system volume information"}
_WORDS = "label|macro|barcode|thumb|thumbnail|preview|overview|map"
_KIND = rf"(?:slide[ _-]?)?(?P<kind>{_WORDS})(?:[ _-]?(?:image|img))?"
_PICTURE = r"\.(?:png|jpe?g|tiff?|bmp|gif)"
_KIND_LAST = re.compile(
    rf"(?:(?P<slide>.*?)[ ._-]+)?{_KIND}(?:[ _-]?\d{{1,2}})?{_PICTURE}", re.I | re.S
)
_KIND_FIRST = re.compile(rf"{_KIND}[ ._-]+(?P<slide>.+){_PICTURE}", re.I | re.S)
_NEVER_SLIDES = ("label", "macro", "barcode")
_HINT = re.compile(_WORDS, re.I)
MAX_COMPANION_BYTES = 32 * 2**20


def is_hidden(name: str) -> bool:
    """Also the temporary names under which rsync, browsers and Office write."""
    return name.startswith((".", "~")) or name.lower() in _SYSTEM_FOLDERS


def split_extension(name: str) -> tuple[str, str]:
    stem, dot, extension = name.rpartition(".")
    return (stem, dot + extension.lower()) if dot else (name, "")


def is_companion(name: str, scans: Container[str], *, in_inbox: bool = False) -> bool:
    """`scans` holds the lower-case names and stems of the scanner files in the same folder.

    A label or macro image is never a slide. A thumbnail is one unless its slide lies beside it,
    or it is in an inbox, where its slide may be yet to come or gone already.
    """
    if not _HINT.search(name):
        return False
    if last := _KIND_LAST.fullmatch(name):
        loose = in_inbox and bool(last["slide"]) and split_extension(name)[1] in PLAIN
        return (
            loose or last["kind"].lower() in _NEVER_SLIDES or (last["slide"] or "").lower() in scans
        )
    first = _KIND_FIRST.fullmatch(name)
    return bool(first and first["slide"].lower() in scans)
