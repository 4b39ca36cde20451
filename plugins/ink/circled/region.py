"""The circled mask of a scan."""

from pathlib import Path

from stainqc import Mask, Scan

from .enclosure import enclosure

MODELS: tuple[Path, ...] = ()

_SIDE = 384


def circled_region(scan: Scan, ink: Mask, tissue: Mask) -> Mask:
    """The tissue inside the given ink."""
    scale = min(_SIDE / max(ink.shape), 1)
    shape = tuple(max(round(side * scale), 1) for side in ink.shape)
    return scan.mask(enclosure(ink.resized(shape).pixels)) & tissue
