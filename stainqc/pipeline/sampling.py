"""Takes fields of unmarked tissue from all over a scan."""

import math
from weakref import WeakKeyDictionary

import numpy as np

from stainqc.colour.density import grey
from stainqc.colour.glass import DIMMEST_GLASS, GLASS_NOISE
from stainqc.colour.stain.sample import FIELD_SIDE, MAX_FIELDS, Field, Sample, spread
from stainqc.geometry import Box
from stainqc.mask import Mask

from .findings import TISSUE
from .scan import Scan

# Ink fades out beyond its mask.
_MARGIN_UM = 40.0
# Glass is read beside the tissue: further out it may be filled in and not scanned.
_GLASS_BAND_PIXELS = (2, 12)
_MIN_GLASS_SHARE = 0.01

_samples = WeakKeyDictionary[Scan, dict[tuple[int, str], Sample]]()


def clean_tissue(scan: Scan, marks: Mask, margin_um: float = _MARGIN_UM) -> Mask:
    """The tissue that is further than the margin from any of the marks."""
    return scan.masks[TISSUE] - _around(scan, marks, margin_um)


def sample_tissue(scan: Scan, downsample: int = 1, *, without: str) -> Sample:
    """Fields of the tissue that is clear of the named mask. Stages share the sample."""
    samples = _samples.setdefault(scan, {})
    if (downsample, without) not in samples:
        samples[downsample, without] = _sample(scan, downsample, scan.masks[without])
    return samples[downsample, without]


def _sample(scan: Scan, downsample: int, marks: Mask) -> Sample:
    slide, clean = scan.slide, clean_tissue(scan, marks)
    fields = []
    for box in _field_boxes(clean, FIELD_SIDE * downsample):
        pixels = slide.read(box, downsample)
        fields.append(Field(pixels, clean.crop(box, pixels.shape) > 127, box))
    glass = _glass(scan, _around(scan, marks, _MARGIN_UM))
    return Sample(fields, slide.mpp and slide.mpp * downsample, glass)


def _around(scan: Scan, marks: Mask, margin_um: float) -> Mask:
    return marks.grown(margin_um / scan.slide.nominal_mpp) if marks else marks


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


def _glass(scan: Scan, marked: Mask) -> np.ndarray | None:
    """None for a field with no glass around it, whose own gaps must then serve."""
    overview = scan.overview()
    step = math.ceil(max(overview.shape) / 512)
    overview = overview[::step, ::step]
    tissue = scan.masks[TISSUE].resized(overview.shape)
    near, far = (tissue.grown(pixels * tissue.downsample) for pixels in _GLASS_BAND_PIXELS)
    band = far - near - marked.resized(overview.shape)
    if band.share < _MIN_GLASS_SHARE:
        return None
    colours = overview[band.pixels]
    # The band may hold fat and mucus that the mask missed, and they are darker.
    brightness = grey(colours)
    glass = colours[
        np.abs(brightness - np.percentile(brightness, 65, method="nearest")) <= GLASS_NOISE
    ].mean(0)
    return glass if glass.min() >= DIMMEST_GLASS else None
