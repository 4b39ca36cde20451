"""What a person is told about a sound file that cannot be read: its name, and a way round."""

import errno
from pathlib import Path

from stainqc.errors import UnsupportedSlide

FLUORESCENCE = "This is a fluorescence scan. Only brightfield slides can be checked."
NO_SCAN = "The file holds a label or macro image, and no scan. Give the scan's own file."

_BIO_FORMATS = "Convert it to OME-TIFF, with QuPath or Bio-Formats' bfconvert"
_EXPORT = "Export it as SVS, tiled TIFF or DICOM from the scanner's software"
FOREIGN_FORMATS = {
    ".isyntax": ("Philips iSyntax", _EXPORT),
    ".i2syntax": ("Philips iSyntax", _EXPORT),
    ".kfb": ("KFBIO KFB", _EXPORT),
    ".sdpc": ("Sqray SDPC", _EXPORT),
    ".mds": ("Motic MDS", _EXPORT),
    ".mdsx": ("Motic MDSX", _EXPORT),
    ".tmap": ("UNIC TMAP", _EXPORT),
    ".vsi": ("Olympus VSI", _BIO_FORMATS),
    ".lif": ("Leica LIF", _BIO_FORMATS),
    ".nd2": ("Nikon ND2", _BIO_FORMATS),
}
# By words in OpenSlide's refusal.
_OPENSLIDE_LIMITS = {
    "JPEG XR compression": (
        "Zeiss CZI with JPEG XR compression",
        "Save it from ZEN uncompressed or with zstd, convert it to OME-TIFF with QuPath or "
        "Bio-Formats' bfconvert",
    ),
    "Bad direction attribute": (
        'Ventana BIF with tiles joined in a direction such as "LEFT"',
        f"{_EXPORT}, convert it to OME-TIFF with QuPath or Bio-Formats' bfconvert",
    ),
}


def unsupported(kind: str, way_round: str = _EXPORT) -> UnsupportedSlide:
    return UnsupportedSlide(f"{kind} cannot be read. {way_round}, or add a reader plugin for it.")


def unknown_format(path: Path) -> UnsupportedSlide:
    if foreign := FOREIGN_FORMATS.get(path.suffix.lower()):
        return unsupported(*foreign)
    return unsupported("A file that is neither a known slide format nor a PNG, JPEG or TIFF image")


def refused_by_openslide(vendor: str, cause: str) -> UnsupportedSlide:
    for words, limit in _OPENSLIDE_LIMITS.items():
        if words in cause:
            return unsupported(*limit)
    return unsupported(f"This kind of {vendor} file (OpenSlide says: {cause})")


def is_machine_fault(error: Exception) -> bool:
    """Libraries raise OSError for bad data too: with no number, or from an impossible seek."""
    if isinstance(error, OSError):
        return error.errno not in (None, errno.EINVAL, errno.EOVERFLOW)
    return isinstance(error, MemoryError)
