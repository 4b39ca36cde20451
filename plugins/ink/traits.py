"""The size, shape and colour of each mark that the network finds."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc import Pixels

Bitmap = NDArray[np.bool_]

DENSITY = np.log(244 / np.arange(1, 257, dtype=np.float32))
"""The optical density of each level, against ordinary glass."""


class Traits:
    """Each array has a value for each mark, after one for the background. Sizes are in pixels."""

    def __init__(self, picture: Pixels, marked: Bitmap) -> None:
        self._picture, self._marked = picture, marked
        self.count, self._pieces, stats, _ = cv2.connectedComponentsWithStats(marked.view(np.uint8))
        self._labels = self._pieces[marked]
        self.area = np.maximum(stats[:, cv2.CC_STAT_AREA], 1)
        self._sides = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]]
        self._depth = _depth(np.pad(marked, 1))[1:-1, 1:-1]

    def mean(self, values: np.ndarray, where: Bitmap | None = None) -> np.ndarray:
        where = self._marked if where is None else where
        labels = self._pieces[where]
        counts = np.maximum(np.bincount(labels, minlength=self.count), 1)
        return np.bincount(labels, values[where], self.count) / counts

    def pixels_of(self, chosen: Bitmap) -> Bitmap:
        pixels = np.zeros_like(self._marked)
        pixels[self._marked] = chosen[self._labels]
        return pixels

    @cached_property
    def width(self) -> np.ndarray:
        """That of the widest disc inside it."""
        return 2 * self._greatest(self._depth)

    @cached_property
    def elongation(self) -> np.ndarray:
        """Its area over that of the widest disc inside it."""
        return self.area / (np.pi * np.maximum(self.width / 2, 1) ** 2)

    @cached_property
    def reaches_the_frame(self) -> Bitmap:
        pieces = self._pieces
        sides = np.concatenate([pieces[0], pieces[-1], pieces[:, 0], pieces[:, -1]])
        return np.bincount(sides, minlength=self.count) > 0

    @cached_property
    def half_hidden(self) -> Bitmap:
        """Whether the frame cuts it lengthwise, and so hides how wide it is."""
        return 2 * self._greatest(_depth(self._marked)) > 1.3 * self.width

    @cached_property
    def lines_the_frame(self) -> Bitmap:
        """Whether it is a narrow band along one side of the picture."""
        shares = self._sides / self._marked.shape[::-1]
        return self.half_hidden & (shares.max(1) > 0.25) & (shares.min(1) < 0.06)

    @cached_property
    def raggedness(self) -> np.ndarray:
        """How much its width varies along its middle, against the mean. A stroke's is about 0.2."""
        highest = cv2.dilate(self._depth, np.ones((3, 3), np.uint8))
        middle = self._marked & (self._depth >= highest - 0.3)
        mean, square = (self.mean(self._depth**power, middle) for power in (1, 2))
        return np.sqrt(np.maximum(square - mean**2, 0)) / np.maximum(mean, 1)

    @cached_property
    def grain(self) -> np.ndarray:
        """Fine contrast well inside it, as optical density in the red channel."""
        density = cv2.GaussianBlur(cv2.log(self._picture[..., 0] + np.float32(8)), (0, 0), 0.7)
        detail = cv2.absdiff(density, cv2.GaussianBlur(density, (0, 0), 2))
        return self.mean(detail, self._depth > 2.5)

    @cached_property
    def density(self) -> np.ndarray:
        """Red, green and blue optical density, as three rows."""
        values = DENSITY[self._picture[self._marked]]
        return (
            np.array([np.bincount(self._labels, row, self.count) for row in values.T]) / self.area
        )

    def _greatest(self, values: np.ndarray) -> np.ndarray:
        greatest = np.zeros(self.count)
        np.maximum.at(greatest, self._labels, values[self._marked].astype(float))
        return greatest


def _depth(marked: Bitmap) -> NDArray[np.float32]:
    return cv2.distanceTransform(marked.view(np.uint8), cv2.DIST_L2, 5)
