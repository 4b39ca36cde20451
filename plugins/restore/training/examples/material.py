"""What training takes from a lab's slides: ink-free tissue at several zooms, and real strokes."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import structlog

from stainqc import Box, Mask, Slide, StainQCError, UsageError, examine, open_slide

from ... import zones
from .real_strokes import stroke_patches
from .tissue import Material, Picture

log = structlog.get_logger()

_DOWNSAMPLES = (1, 4, 16)
_LARGEST_SIDE, _SMALLEST_SIDE = 1280, 96
_MOST_A_ZOOM = 6
_STROKES_MPP = 25.0
# With their zoomed copies these take about 2 GB.
_MOST_PIXELS = 90_000_000


def gather(inked: Sequence[Path], clean: Sequence[Path], mpp: float | None) -> Material:
    """In the `inked` files, the ink stage says which parts to avoid."""
    files, material = [*inked, *clean], Material()
    for index in np.random.default_rng(0).permutation(len(files)):
        try:
            _add(material, files[index], index >= len(inked), mpp)
        except StainQCError as error:
            log.warning("left out of training", file=str(files[index]), cause=str(error))
        if sum(pixels.size // 3 for pixels, _ in material.pictures) > _MOST_PIXELS:
            log.info("enough tissue for training", pictures=len(material.pictures))
            break
    if not material.pictures:
        raise UsageError(
            f"No ink-free tissue of {_SMALLEST_SIDE} pixels a side was found in the slides given."
        )
    return material


def _add(material: Material, path: Path, ink_free: bool, mpp: float | None) -> None:
    with open_slide(path, mpp) as slide:
        shortest, longest = sorted(slide.box.shape)
        if ink_free and shortest >= _SMALLEST_SIDE and longest <= 2 * _LARGEST_SIDE:
            material.pictures.append(Picture(slide.read(slide.box), slide.nominal_mpp))
            return
    with examine(path, stages=["tissue" if ink_free else "ink"], mpp=mpp) as scan:
        tissue = scan.masks["tissue"]
        clean = ~scan.slide.unscanned() if ink_free else zones.clean(scan)
        for downsample in _DOWNSAMPLES:
            material.pictures += _squares(
                scan.slide, clean.resized(tissue.shape), tissue, downsample
            )
        if not ink_free:
            material.strokes += stroke_patches(scan.overview(_STROKES_MPP))


def _squares(slide: Slide, clean: Mask, tissue: Mask, downsample: int) -> Iterator[Picture]:
    """The largest squares of `clean` that are centred on tissue and overlap little."""
    padded = np.pad(clean.pixels.view(np.uint8), 1)
    room = cv2.distanceTransform(padded, cv2.DIST_C, 3)[1:-1, 1:-1] - 1
    per_pixel = 2 * clean.downsample / downsample
    sides = np.minimum(room * per_pixel, _LARGEST_SIDE) * tissue.pixels
    lots = np.random.default_rng(0).random(sides.shape)
    for _ in range(_MOST_A_ZOOM):
        row, column = divmod(int((sides + lots).argmax()), sides.shape[1])
        side = int(sides[row, column])
        if side < _SMALLEST_SIDE:
            return
        x, y = (round((place + 0.5) * clean.downsample) for place in (column, row))
        box = Box(x, y, 0, 0).grown(side * downsample // 2) & slide.box
        yield Picture(slide.read(box, downsample), slide.nominal_mpp * downsample)
        near = math.ceil(1.6 * side / per_pixel)
        sides[max(row - near, 0) : row + near, max(column - near, 0) : column + near] = 0
