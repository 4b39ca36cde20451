"""Which names are slides, and which are their companions or a copy's scaffolding."""

import re
from collections.abc import Container

PLAIN = {".png", ".jpg", ".jpeg"}
_OPENSLIDE = {".svs", ".tif", ".tiff", ".btf", ".tf8", ".ndpi", ".vms", ".vmu", ".scn", ".mrxs"}
_OPENSLIDE |= {".svslide", ".bif", ".czi", ".avs", ".qptiff"}
# These cannot be read, but a lab that drops one in should be told so.
_UNREADABLE = {".isyntax", ".i2syntax", ".vsi", ".kfb", ".sdpc", ".lif", ".nd2", ".mds", ".tmap"}
SLIDE_EXTENSIONS = frozenset(PLAIN | _OPENSLIDE | _UNREADABLE)

_SYSTEM_FOLDERS = {"@eadir", "#recycle", "#snapshot", "$recycle.bin", "lost+found", "__macosx"}
_SYSTEM_FOLDERS |= {"system volume information"}
_COMPANION = re.compile(
    r"(?:(?P<slide>.*?)[ ._-]+)?(?:slide[ _-]?)?"
    r"(?:(?P<private>label|macro|barcode)|thumb|thumbnail|preview|overview|map)"
    r"(?:[ _-]?(?:image|img))?\.(?:png|jpe?g|tiff?)",
    re.IGNORECASE | re.DOTALL,
)
_HINT = re.compile("label|macro|barcode|thumb|preview|overview|map", re.IGNORECASE)
MAX_COMPANION_BYTES = 32 * 2**20


def is_hidden(name: str) -> bool:
    """Also the temporary names under which rsync, browsers and Office write."""
    return name.startswith((".", "~")) or name.lower() in _SYSTEM_FOLDERS


def split_extension(name: str) -> tuple[str, str]:
    stem, dot, extension = name.rpartition(".")
    return (stem, dot + extension.lower()) if dot else (name, "")


def is_companion(name: str, scans: Container[str]) -> bool:
    """`scans` holds the lower-case names and stems of the scanner files in the same folder.

    A label or macro image is never a slide. A thumbnail is one unless its slide lies beside it.
    """
    match = _HINT.search(name) and _COMPANION.fullmatch(name)
    return bool(match and (match["private"] or (match["slide"] or "").lower() in scans))
