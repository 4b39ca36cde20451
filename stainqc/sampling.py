"""Takes fields of ink-free tissue from all over a scan."""

import math

import numpy as np

from stainqc.colour.density import DIMMEST_GLASS
from stainqc.colour.sample import FIELD_SIDE, MAX_FIELDS, Field, Sample, spread
from stainqc.geometry import Box
from stainqc.pipeline.scan import Scan
from stainqc.slide.mask import Mask

# Ink fades out beyond its mask.
_INK_MARGIN_UM = 40
# Glass is read beside the tissue: further out it may be filled in and not scanned.
_GLASS_BAND_PIXELS = (2, 12)
_MIN_GLASS_SHARE = 0.01


def sample_tissue(scan: Scan, downsample: int = 1) -> Sample:
    """The scan must have its `tissue` and `ink` masks. The same scan gives the same sample."""
    slide = scan.slide
    ink = scan.masks["ink"]
    if ink:
        ink = ink.grown(_INK_MARGIN_UM / slide.nominal_mpp)
    usable = scan.masks["tissue"] - ink
    fields = []
    for box in _field_boxes(usable, FIELD_SIDE * downsample):
        pixels = slide.read(box, downsample)
        fields.append(Field(pixels, usable.crop(box, pixels.shape) > 127, box))
    return Sample(fields, slide.mpp and slide.mpp * downsample, _glass(scan, ink))


def _field_boxes(usable: Mask, side: int) -> list[Box]:
    """Cells of a grid, which seldom straddle the file's tiles."""
    slide = usable.slide
    rows, columns = (math.ceil(length / side) for length in slide.shape)
    cover = usable.crop(Box(0, 0, columns * side, rows * side), (4 * rows, 4 * columns))
    cells = np.flatnonzero((cover > 127).reshape(rows, 4, columns, 4).any((1, 3)))
    return [
        Box(cell % columns * side, cell // columns * side, side, side) & slide
        for cell in spread(cells.tolist(), MAX_FIELDS)
    ]


def _glass(scan: Scan, ink: Mask) -> np.ndarray | None:
    """None for a field with no glass around it, whose own gaps must then serve."""
    overview = scan.overview()
    step = math.ceil(max(overview.shape) / 512)
    overview = overview[::step, ::step]
    tissue = scan.masks["tissue"].resized(overview.shape)
    near, far = (tissue.grown(pixels * tissue.downsample) for pixels in _GLASS_BAND_PIXELS)
    band = far - near - ink.resized(overview.shape)
    if band.share < _MIN_GLASS_SHARE:
        return None
    colours = overview[band.pixels]
    # The band may hold fat and mucus that the mask missed, and they are darker.
    brightness = colours.sum(1)
    glass = np.median(colours[brightness >= np.median(brightness)], axis=0)
    return glass if glass.min() >= DIMMEST_GLASS else None
