"""A small grey picture of one level, filled in as its tiles are decoded."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from stainqc.geometry import Box


class LevelPreview:
    """Threads may fill it at once. Boxes are in the level's own pixels."""

    def __init__(self, bounds: Box, cell: int, downsample_xy: tuple[float, float]) -> None:
        """`cell` is how many of the level's pixels one of its own spans."""
        self.bounds, self._cell, self._downsample_xy = bounds, cell, downsample_xy
        self._cells = Box(0, 0, -(-bounds.width // cell), -(-bounds.height // cell))
        self._grey = np.zeros(self._cells.shape, np.uint8)
        self._watched = np.zeros(self._cells.shape, bool)

    @property
    def pitch(self) -> float:
        """How many full-resolution pixels one of its own spans."""
        return self._cell * max(self._downsample_xy)

    def put(self, box: Box, grey: np.ndarray) -> None:
        """`grey` shows the box at any size."""
        cells = self._cells_of(box, round, round)
        if inside := cells & self._cells:
            shrunk = cv2.resize(grey, (cells.width, cells.height), interpolation=cv2.INTER_AREA)
            self._grey[inside.within(self._cells)] = shrunk[inside.within(cells)]

    def whole_cells_in(self, box: Box) -> Box:
        """The largest part of a box that lies on the grid, or ends with the bounds."""
        cells, cell = self._cells_of(box, math.ceil, math.floor), self._cell
        x, y = self.bounds.x, self.bounds.y
        right = box.right if box.right >= self.bounds.right else x + cells.right * cell
        bottom = box.bottom if box.bottom >= self.bounds.bottom else y + cells.bottom * cell
        return Box.between(x + cells.x * cell, y + cells.y * cell, right, bottom) & self.bounds

    def note_watched(self, box: Box) -> None:
        """Notes that a box from `whole_cells_in` has been decoded for another purpose."""
        self._watched_under(box)[:] = True

    def is_watched_in(self, box: Box) -> bool:
        return bool(self._watched_under(box).any())

    def was_watched_whole(self, box: Box) -> bool:
        return bool(self._watched_under(box).all())

    def resampled(self, pitch: float, shape: tuple[int, int]) -> np.ndarray:
        """On a grid of this pitch in full-resolution pixels, which other levels can share."""
        across, down = (pitch / (self._cell * each) for each in self._downsample_xy)
        smooth = cv2.GaussianBlur(self._grey, (0, 0), across / 2)
        onto = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            smooth, onto, shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
        )

    def _watched_under(self, box: Box) -> np.ndarray:
        cells = self._cells_of(box, math.floor, math.ceil) & self._cells
        return self._watched[cells.within(self._cells)]

    def _cells_of(
        self, box: Box, start: Callable[[float], int], end: Callable[[float], int]
    ) -> Box:
        left, top = (box.x - self.bounds.x) / self._cell, (box.y - self.bounds.y) / self._cell
        right, bottom = left + box.width / self._cell, top + box.height / self._cell
        return Box.between(start(left), start(top), end(right), end(bottom))
