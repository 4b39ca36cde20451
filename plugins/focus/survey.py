"""A map of focus from a bounded sample of probes, refined along the borders of soft areas."""

import math

import cv2
import numpy as np

from stainqc import Box, Mask, resize

from .gauge import Gauge

# A cell's weight is one over its squared error. Below this sum around a cell, as on bare glass
# or inside a fat cell, the pixels say too little about focus and its neighbours decide.
_MIN_EVIDENCE = 40.0
# One confident cell must not outvote all its neighbours.
_MAX_WEIGHT = 60.0
_OUTLINE_GAIN = 3
_BATCH_CELLS = 1024


class Survey:
    """Maps of cells over a grid of probes, which overhangs the slide to the right and below."""

    def __init__(self, gauge: Gauge, visible: Mask, limit_um: float, pooled: int = 3) -> None:
        """A cell is judged together with the square of `pooled` cells a side around it."""
        self.gauge, self.limit_um, self._pooled = gauge, limit_um, pooled
        side, cells = gauge.side, gauge.cells
        rows, columns = (math.ceil(length / side) for length in gauge.slide.box.shape)
        self._canvas = Box(0, 0, columns * side, rows * side)
        levels = visible.crop(self._canvas, (rows * cells, columns * cells))
        self._visible = levels / np.float32(255)
        self._cover = resize(self._visible, (rows, columns))
        self._read = np.zeros((rows, columns), bool)
        self._soft = np.zeros((rows, columns), bool)
        self._known = np.zeros((rows, columns), bool)
        self._weight, self._weighted = np.zeros((2, *self._visible.shape), np.float32)
        self._sampled = np.zeros(self._visible.shape, bool)
        # Jitter lets a narrow band meet some probe, from which refining then follows it.
        self._rank = self._cover + np.random.default_rng(0).uniform(0, 0.3, self._cover.shape)

    @property
    def probes(self) -> int:
        return int(self._read.sum())

    def run(self, first: int, most: int) -> None:
        """Reads about `first` probes spread over the tissue, and `most` in all."""
        wanted = self._cover > 0
        stride = max(math.ceil(math.sqrt(wanted.sum() / first)), 1)
        self._take(self._one_a_block(wanted, stride)[:most])
        while self.probes < most and self._soft.any():
            reach = np.ones((2 * stride + 1,) * 2, np.uint8)
            soft = _nearest(self._soft, self._known).view(np.uint8)
            border = cv2.morphologyEx(soft, cv2.MORPH_GRADIENT, reach) > 0
            if chosen := self._one_a_block(wanted & border, stride):
                self._take(chosen[: most - self.probes])
            elif stride == 1:
                break
            else:
                stride = math.ceil(stride / 2)

    def widths_um(self) -> np.ndarray:
        """The blur width of every cell; unread ones take that of the nearest judged cell."""
        weight, weighted = (
            _around(values, self._pooled) for values in (self._weight, self._weighted)
        )
        judged = self._sampled & (weight >= _MIN_EVIDENCE)
        if not judged.any():
            return np.zeros_like(weight)
        return _nearest(np.exp(weighted / np.maximum(weight, _MIN_EVIDENCE)), judged)

    def with_borders(self, soft: np.ndarray) -> np.ndarray:
        """Adds the soft cells beside these, which sharp neighbours outvoted."""
        alone = self._weighted > self._weight * math.log(self.limit_um)
        return soft | (alone & (_around(soft.astype(np.float32)) > 0))

    def judged_share(self) -> float:
        """The part of the sampled tissue that had detail enough to judge."""
        sampled = self._visible * self._sampled
        judged = sampled[_around(self._weight, self._pooled) >= _MIN_EVIDENCE]
        return float(judged.sum() / max(sampled.sum(), 1e-6))

    def median_on_tissue(self, cells: np.ndarray) -> float:
        return float(np.median(cells[self._visible >= self._visible.max() / 2]))

    def on_slide(self, cells: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """A map of cells as 8-bit levels over the scanned bounds alone."""
        levels = Mask.of(cells, self._canvas, None).crop(self.gauge.slide.box, shape)
        # A cell that a border crosses reads as sharp, so the outline belongs further out.
        return cv2.convertScaleAbs(levels, alpha=_OUTLINE_GAIN)

    def _one_a_block(self, wanted: np.ndarray, stride: int) -> list[tuple[int, int]]:
        """The best wanted probe of each block in which none is read yet, best first."""
        across = wanted.shape[1]

        def blocks(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            return rows // stride * across + columns // stride

        probes = np.argwhere(wanted)[np.argsort(-self._rank[wanted])]
        numbers, firsts = np.unique(blocks(*probes.T), return_index=True)
        fresh = np.sort(firsts[~np.isin(numbers, blocks(*np.nonzero(self._read)))])
        return [(row, column) for row, column in probes[fresh].tolist()]

    def _take(self, probes: list[tuple[int, int]]) -> None:
        cells = self.gauge.cells
        step = max(_BATCH_CELLS // cells**2, 1)
        for start in range(0, len(probes), step):
            batch = probes[start : start + step]
            for probe, widths, weights in zip(batch, *self.gauge.measure(batch), strict=True):
                place = tuple(slice(index * cells, (index + 1) * cells) for index in probe)
                weights = np.minimum(weights, _MAX_WEIGHT) * self._visible[place]
                self._weight[place], self._weighted[place] = weights, weights * widths
                self._sampled[place] = self._read[probe] = True
                self._known[probe] = weights.sum() >= _MIN_EVIDENCE
                soft = weights[widths > math.log(self.limit_um)].sum()
                self._soft[probe] = soft >= max(weights.sum() / 3, _MIN_EVIDENCE)


def _around(values: np.ndarray, side: int = 3) -> np.ndarray:
    return cv2.boxFilter(values, -1, (side, side), normalize=False)


def _nearest(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each place takes the value of the nearest known one."""
    _, labels = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return values[known][labels - 1]
