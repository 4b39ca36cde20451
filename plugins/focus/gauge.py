"""How blurred each small cell of a full-resolution probe is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stainqc import Box, Model, Pixels, Slide, resize

WEIGHTS = Path(__file__).with_name("focus.onnx")

CELL = 32
"""The side of the network's input, in working pixels."""

# Averaging to about this scale removes codec noise, and keeps all that defocus takes away first.
_WORKING_MPP = 1.0
_MIN_PROBE_CELLS = 2
_MAX_PROBE_SIDE = 512


def shrink_factor(mpp: float) -> int:
    """Full-resolution pixels along a working pixel: whole, so that shrinking adds no blur."""
    return max(round(_WORKING_MPP / mpp), 1)


def working_picture(pixels: Pixels, factor: int) -> np.ndarray:
    """Brightness only, because codecs store colour at a lower resolution."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    height, width = (side // factor for side in grey.shape)
    return resize(grey[: height * factor, : width * factor], (height, width))


def cells_of(picture: np.ndarray, count: int) -> np.ndarray:
    """`count` × `count` cells spread evenly over a square working picture."""
    starts = np.linspace(0, len(picture) - CELL, count).round().astype(int)
    windows = sliding_window_view(picture, (CELL, CELL))
    return windows[starts[:, None], starts].reshape(-1, 1, CELL, CELL)


@dataclass(frozen=True)
class Gauge:
    """Reads probes: squares on the slide's own tile grid, so that each costs one decode."""

    slide: Slide
    model: Model

    @cached_property
    def factor(self) -> int:
        return shrink_factor(self.slide.require_mpp())

    @cached_property
    def working_mpp(self) -> float:
        return self.factor * self.slide.require_mpp()

    @cached_property
    def side(self) -> int:
        """Of a probe, in full-resolution pixels."""
        tile = min(self.slide.source.facts.tile_size, _MAX_PROBE_SIDE)
        return tile * max(round(_MIN_PROBE_CELLS * CELL * self.factor / tile), 1)

    @cached_property
    def cells(self) -> int:
        """Along one side of a probe."""
        return round(self.side / self.factor / CELL)

    def measure(self, probes: Sequence[tuple[int, int]]) -> tuple[np.ndarray, np.ndarray]:
        """For each (row, column), each cell's log blur width in µm, and its weight as evidence."""
        batch = np.concatenate([cells_of(self._picture(*probe), self.cells) for probe in probes])
        estimate, error = self.model.run(batch.astype(np.float32))[0].T
        shape = (len(probes), self.cells, self.cells)
        return (estimate + np.log(self.working_mpp)).reshape(shape), (error**-2).reshape(shape)

    def _picture(self, row: int, column: int) -> np.ndarray:
        side = self.side
        pixels = self.slide.read(Box(column * side, row * side, side, side) & self.slide.box)
        below, beside = (side - have for have in pixels.shape[:2])
        if below or beside:
            # The step to the background would look like a sharp edge.
            pixels = np.pad(pixels, ((0, below), (0, beside), (0, 0)), "symmetric")
        return working_picture(pixels, self.factor)
