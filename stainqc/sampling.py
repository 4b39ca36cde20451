"""Takes fields of ink-free tissue from all over a scan."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import structlog
from rich.console import Console
from rich.progress import track

from stainqc.colour.density import DIMMEST_GLASS, GLASS_NOISE, grey
from stainqc.colour.sample import FIELD_SIDE, MAX_FIELDS, Field, Sample, spread
from stainqc.errors import DamagedSlide, UnsupportedSlide, UsageError
from stainqc.geometry import Box
from stainqc.ingest.given import slide_files
from stainqc.mask import Mask
from stainqc.pipeline.examine import examine
from stainqc.pipeline.scan import Scan

log = structlog.get_logger()

# Ink fades out beyond its mask.
_INK_MARGIN_UM = 40
# Glass is read beside the tissue: further out it may be filled in and not scanned.
_GLASS_BAND_PIXELS = (2, 12)
_MIN_GLASS_SHARE = 0.01

_samples = WeakKeyDictionary[Scan, dict[int, Sample]]()


def sample_tissue(scan: Scan, downsample: int = 1) -> Sample:
    """The scan must have its `tissue` and `ink` masks. Stages share the sample that it gives."""
    samples = _samples.setdefault(scan, {})
    if downsample not in samples:
        samples[downsample] = _sample(scan, downsample)
    return samples[downsample]


def _sample(scan: Scan, downsample: int) -> Sample:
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


def scans_among(paths: Iterable[Path], mpp: float | None = None) -> Iterator[Scan]:
    """Each slide in these files and folders, ready to be sampled. Unreadable ones are logged."""
    slides = slide_files(paths)
    if not slides:
        raise UsageError("There is no slide or image among the given paths.")
    console = Console(stderr=True)
    for path in track(sorted(slides), "Sampling", console=console, disable=not console.is_terminal):
        try:
            with examine(path, stages=["tissue", "ink"], mpp=mpp) as scan:
                yield scan
        except (DamagedSlide, UnsupportedSlide) as error:
            if len(slides) == 1:
                raise UsageError(f"{path} cannot be used. {error}") from error
            log.warning("left out", file=str(path), cause=str(error))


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
    brightness = grey(colours)
    glass = colours[
        np.abs(brightness - np.percentile(brightness, 65, method="nearest")) <= GLASS_NOISE
    ].mean(0)
    return glass if glass.min() >= DIMMEST_GLASS else None
