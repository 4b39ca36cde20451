"""A decoder can give blank or dark boxes and raise no error, so its pixels are checked."""

import tempfile
from contextlib import closing
from pathlib import Path

import imagecodecs
import numpy as np
import openslide
import tifffile

from stainqc.geometry import Box, Pixels
from stainqc.slide.formats.vendor.source import VendorSlide
from stainqc.slide.reading.source import Source
from stainqc.slide.slide import open_slide

from .check import Check

# No level divides the first evenly. OpenSlide then paints tiles at fractions of a pixel, which is
# where faulty versions of pixman lose them.
_SIZES = ((1201, 903), (557, 419), (283, 213))
# JPEG and those fractions move the pattern by a few levels; a lost tile, by over fifty.
_TOLERANCE = 12
_FIX = (
    "Run `pip install --force-reinstall openslide-bin imagecodecs`, and keep other builds of "
    "OpenSlide and pixman out of LD_LIBRARY_PATH and LD_PRELOAD."
)


def check_decoder() -> Check:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "pattern.tiff"
        with tifffile.TiffWriter(path) as tiff:
            for index, size in enumerate(_SIZES):
                tiff.write(
                    _pattern(*size), tile=(128, 128), compression="jpeg", subfiletype=min(index, 1)
                )
        with open_slide(path) as slide, closing(VendorSlide(path)) as vendor:
            readers: dict[str, Source] = {
                f"OpenSlide {openslide.__library_version__}": vendor,
                f"imagecodecs {imagecodecs.__version__}": slide.source,
            }
            for name, reader in readers.items():
                if fault := _fault(reader):
                    return Check("decoder", False, f"{name} {fault}.", _FIX)
    return Check("decoder", True, f"{' and '.join(readers)} read a test pyramid correctly.")


def _fault(reader: Source) -> str | None:
    levels = reader.facts.levels
    if tuple((level.width, level.height) for level in levels) != _SIZES:
        return "does not find the levels of a test pyramid"
    for level in levels:
        box = Box(7, 5, level.width - 14, level.height - 10)
        known = _pattern(level.width, level.height)[box.within(level.box)]
        error = np.abs(reader.read(level, box).astype(int) - known).max()
        if error > _TOLERANCE:
            return f"reads level {level.index} of a test pyramid up to {error} grey levels wrong"
    return None


def _pattern(width: int, height: int) -> Pixels:
    """Smooth, different in each channel, and far from both black and white."""
    down, across = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    waves = np.sin(np.dstack([9 * across, 7 * down + 2, 5 * (across + down) + 4]))
    return (128 + 60 * waves).astype(np.uint8)
