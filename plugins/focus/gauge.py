"""How blurred each small cell of a full-resolution probe is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stainqc import Box, Model, Slide

WEIGHTS = Path(__file__).with_name("focus.onnx")

CELL = 32
"""The side of the network's input, in working pixels."""

# Averaging to about this scale removes codec noise, and keeps all that defocus takes away first.
_WORKING_MPP = 1.0
_MIN_PROBE_CELLS = 2
_MAX_PROBE_SIDE = 512


def cells_of(pictures: np.ndarray, count: int) -> np.ndarray:
    """`count` × `count` cells spread evenly over a square working picture, or over each of many."""
    starts = np.linspace(0, pictures.shape[-1] - CELL, count).round().astype(int)
    windows = sliding_window_view(pictures, (CELL, CELL), axis=(-2, -1))
    return windows[..., starts[:, None], starts, :, :].reshape(-1, 1, CELL, CELL)


@dataclass(frozen=True)
class Gauge:
    """Reads probes: squares on the slide's own tile grid, so that each costs one decode."""

    slide: Slide
    model: Model

    @cached_property
    def factor(self) -> int:
        """Full-resolution pixels along a working pixel: whole, so that shrinking adds no blur."""
        return max(round(_WORKING_MPP / self.slide.require_mpp()), 1)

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
        batch = cells_of(np.stack([self._picture(*probe) for probe in probes]), self.cells)
        estimate, error = self.model.run(batch.astype(np.float32))[0].T
        shape = (len(probes), self.cells, self.cells)
        return (estimate + np.log(self.working_mpp)).reshape(shape), (error**-2).reshape(shape)

    def _picture(self, row: int, column: int) -> np.ndarray:
        """Brightness only, because codecs store colour at a lower resolution."""
        side, shrunk = self.side, self.side // self.factor
        box = Box(column * side, row * side, side, side) & self.slide.box
        grey = self.slide.read_grey(box, self.factor)
        below, beside = (shrunk - have for have in grey.shape)
        if below or beside:
            # The step to the background would look like a sharp edge.
            grey = np.pad(grey, ((0, below), (0, beside)), "symmetric")
        return grey
