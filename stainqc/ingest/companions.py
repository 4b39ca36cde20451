"""Which pictures in a folder are labels, macro images and thumbnails, rather than slides."""

import functools
from collections.abc import Container
from pathlib import Path

import numpy as np
from PIL import Image

from stainqc.slide.labels import GLANCE_SIDE, MAX_LABEL_PIXELS, is_plainly_tissue
from stainqc.slide.tiff.facts import scale_of
from stainqc.slide.tiff.images import images_of
from stainqc.slide.tiff.structure import is_tiff, opened_tiff, pages_of

from .names import kinship

MAX_COMPANION_BYTES = 32 * 2**20
# A label camera resolves 10 µm at best, and a 2.5× objective 4 µm.
_MAX_SCAN_MPP = 5.0


def is_companion(folder: Path, name: str, scans: Container[str], *, in_inbox: bool = False) -> bool:
    """By its name, and where that leaves a doubt by what it holds. See `kinship` for the rest."""
    kind = kinship(name, scans, in_inbox=in_inbox)
    if kind == "none":
        return False
    try:
        status = (path := folder / name).stat()
    except OSError:
        return True
    if status.st_size > MAX_COMPANION_BYTES:
        return False
    return kind == "companion" or not _is_plainly_a_scan(path, status.st_size, status.st_ctime_ns)


@functools.lru_cache(maxsize=2**16)
def _is_plainly_a_scan(path: Path, size: int, changed_ns: int) -> bool:
    try:
        if is_tiff(path) and _is_stored_as_a_scan(path):
            return True
        with path.open("rb") as file, Image.open(file, formats=("PNG", "JPEG", "TIFF")) as image:
            if image.width * image.height > MAX_LABEL_PIXELS:
                return True
            image.thumbnail((GLANCE_SIDE, GLANCE_SIDE))
            return is_plainly_tissue(np.asarray(image.convert("RGB")))
    except Exception:  # half-copied, most likely, and so it is looked at again when it changes
        return False


def _is_stored_as_a_scan(path: Path) -> bool:
    with opened_tiff(path) as tiff:
        for image in images_of(tiff, pages_of(tiff)):
            scale = scale_of(tiff, image)
            fine = scale and scale[0] <= _MAX_SCAN_MPP
            if not image.is_named_companion and (fine or len(image.levels) > 1):
                return True
    return False
