"""A slide's barcodes. The label is decoded in memory, and only text leaves this module."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import openslide

from stainqc.machine_faults import machine_fault
from stainqc.slide.formats.tiff.images import images_of
from stainqc.slide.formats.tiff.structure import is_tiff, opened_tiff, pages_of
from stainqc.slide.formats.vendor.source import vendor_of

from .recognition import MAX_LABEL_PIXELS

_STATED = ("openslide.barcode", "aperio.Barcode", "ventana.Barcode2D", "ventana.Barcode1D")


def barcodes_of(path: Path) -> Iterator[list[str]]:
    """Those in the metadata, then those of each side picture. Each is read only when asked for."""
    with _unless_broken():
        if vendor_of(path) not in (None, "generic-tiff"):
            yield from _through_openslide(path)
        elif is_tiff(path):
            yield from _through_tifffile(path)


def _through_openslide(path: Path) -> Iterator[list[str]]:
    with openslide.OpenSlide(os.fsencode(path)) as slide:
        stated = slide.properties
        yield [stated[key] for key in _STATED if key in stated]
        for name in ("label", "macro"):
            width, height = (
                int(stated.get(f"openslide.associated.{name}.{side}", 0))
                for side in ("width", "height")
            )
            if 0 < width * height <= MAX_LABEL_PIXELS:
                yield _decoded(np.asarray(slide.associated_images[name].convert("RGB")))


def _through_tifffile(path: Path) -> Iterator[list[str]]:
    with opened_tiff(path) as tiff:
        for image in reversed(images_of(tiff, pages_of(tiff))):
            if image.is_named_companion and image.pixels <= MAX_LABEL_PIXELS:
                pixels = image.page.asarray()
                yield _decoded(pixels[0] if image.page.axes.startswith("S") else pixels)


def _decoded(picture: np.ndarray) -> list[str]:
    import zxingcpp  # few labs need it

    return [barcode.text for barcode in zxingcpp.read_barcodes(np.ascontiguousarray(picture))]


@contextmanager
def _unless_broken() -> Iterator[None]:
    """A label that was blanked or cut short has no barcode, and is no fault of the scan."""
    try:
        yield
    except Exception as error:  # each codec has errors of its own
        if isinstance(error, MemoryError) or machine_fault(error):
            raise
