"""A model's classes over one scan: a mask of each, and how much of the tissue it covers."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from stainqc import Box, Mask, Model, NotApplicable, Pixels, Scan, resize, snapped

from .segmenter import Segmenter
from .stitching import Tiling

# A mask is made coarser than the model's scale past the first, or if all together pass the second.
_MOST_MASK_PIXELS, _MOST_PIXELS_IN_ALL = 8_000_000, 96_000_000
# Enlarging a scan more than about twice shows the model nothing like what it was trained on.
_LEAST_DOWNSAMPLE = 0.45
_CPU_BATCH_PIXELS, _GPU_BATCH_PIXELS = 512**2, 8 * 512**2
_OUTSIDE = 255


class Segmentation:
    """Runs on the tiles that touch `within`, and finds nothing outside it. None is all the scan."""

    def __init__(self, scan: Scan, segmenter: Segmenter, model: Model, within: Mask | None) -> None:
        self._scan, self._segmenter, self._within = scan, segmenter, within
        self._downsample = _downsample(scan.mpp, segmenter.mpp)
        height, width = (max(round(side / self._downsample), 1) for side in scan.slide.box.shape)
        self._picture = Box(0, 0, width, height)
        self._tiling = Tiling(segmenter.side, segmenter.overlap)
        step, count = self._tiling.step, len(segmenter.classes)
        cells = [
            cell
            for cell in self._picture.tiles(step)
            if within is None or within.touches(self._on_slide(self._tiling.reach(cell)))
        ]
        self.tiles = len(cells)
        self._shrink = _shrink(self._picture, step, count)
        shape = (max(round(side / self._shrink), 1) for side in self._picture.shape)
        self._levels = np.zeros((count, *shape), np.uint8)
        self._pixels = np.zeros(count, np.int64)
        for cell, labels in self._tiling.stitched(self._scored(model, cells)):
            self._add(cell, labels)

    def area_mm2(self, classes: Sequence[str]) -> float:
        """Counted at the model's own scale, so objects too small for the mask count too."""
        pixels = self._pixels[self._indices(classes)].sum()
        return float(pixels) * (self._downsample * self._scan.mpp / 1000) ** 2

    def mask(self, classes: Sequence[str]) -> Mask:
        first, *others = self._indices(classes)
        levels = self._levels[first]
        for index in others:
            levels = levels + np.minimum(self._levels[index], 255 - levels)
        return self._scan.mask(levels)

    def _indices(self, classes: Sequence[str]) -> list[int]:
        return [self._segmenter.classes.index(name) for name in classes]

    def _on_slide(self, box: Box) -> Box:
        edges = box.x, box.y, box.right, box.bottom
        return Box.between(*(round(edge * self._downsample) for edge in edges))

    def _scored(self, model: Model, cells: Sequence[Box]) -> Iterator[tuple[Box, np.ndarray]]:
        pictures = self._segmenter.wrapped(model)
        pixels = _CPU_BATCH_PIXELS if model.backend == "onnxruntime" else _GPU_BATCH_PIXELS
        size, waiting = pictures.fixed_batch or max(pixels // self._tiling.side**2, 1), iter(cells)
        while batch := list(itertools.islice(waiting, size)):
            outputs = pictures.run(np.stack([self._read(cell) for cell in batch]))
            yield from zip(batch, map(self._segmenter.scores, outputs), strict=True)

    def _read(self, cell: Box) -> Pixels:
        """Mirrored past the scan's edge, so that tissue does not seem to end there."""
        tile = self._tiling.tile(cell)
        inside = tile & self._picture
        box = self._on_slide(inside) & self._scan.slide.box or self._on_slide(inside).grown(1)
        pixels = resize(self._scan.read(box, max(self._downsample, 1)), inside.shape)
        if inside == tile:
            return pixels
        rows = inside.y - tile.y, tile.bottom - inside.bottom
        columns = inside.x - tile.x, tile.right - inside.right
        return np.pad(pixels, (rows, columns, (0, 0)), "symmetric")

    def _add(self, cell: Box, labels: np.ndarray) -> None:
        if self._within is not None:
            labels[self._within.crop(self._on_slide(cell), labels.shape) <= 127] = _OUTSIDE
        seen = labels[(cell & self._picture).within(cell)]
        side = cell.width // self._shrink
        small = Box(cell.x // self._shrink, cell.y // self._shrink, side, side)
        whole = Box(0, 0, self._levels.shape[2], self._levels.shape[1])
        for index, plane in enumerate(self._levels):
            if count := np.count_nonzero(seen == index):
                self._pixels[index] += count
                cover = resize((labels == index) * np.uint8(255), small.shape)
                if part := small & whole:
                    plane[part.within(whole)] = cover[part.within(small)]


def _downsample(scan_mpp: float, model_mpp: float) -> float:
    downsample = model_mpp / scan_mpp
    if downsample < _LEAST_DOWNSAMPLE:
        raise NotApplicable(
            f"at {scan_mpp:.3g} µm a pixel the image is too coarse for a model of {model_mpp:g}"
        )
    return snapped(downsample)


def _shrink(picture: Box, step: int, classes: int) -> int:
    """How many of the model's pixels lie along one of a mask's. It divides a cell."""
    most = min(_MOST_MASK_PIXELS, _MOST_PIXELS_IN_ALL / classes)
    least = math.ceil(math.sqrt(picture.width * picture.height / most))
    return next((factor for factor in range(least, step) if step % factor == 0), step)
