"""The size, shape and colour of each mark that the network finds."""

from functools import cached_property

import cv2
import numpy as np

from stainqc import Pixels
from stainqc.bitmaps import Bitmap, distance_to, labelled

# The optical density of each level, against ordinary glass.
_DENSITY = np.log(244 / np.arange(1, 257, dtype=np.float32))


class Traits:
    """Each array has a value for each mark, after one for the background. Sizes are in pixels."""

    def __init__(self, picture: Pixels, marked: Bitmap) -> None:
        self._picture, self._marked = picture, marked
        self._labels, stats = labelled(marked)
        # Only the marked pixels' values are kept, since an overview may have tens of millions.
        self._labels = self._labels[marked]
        self.count, self.area = len(stats), np.maximum(stats[:, cv2.CC_STAT_AREA], 1)
        self._sides = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]]
        # A mark may go on beyond the frame, so the frame is not its edge.
        depth = distance_to(~marked)
        self._depth = np.minimum(depth[marked], max(marked.shape))
        highest = cv2.dilate(depth, np.ones((3, 3), np.uint8), depth)[marked]
        self._on_ridge = self._depth >= np.minimum(highest, max(marked.shape)) - 0.3
        (rows, columns), (height, width) = np.nonzero(marked), marked.shape
        self._to_frame = np.minimum.reduce([rows + 1, height - rows, columns + 1, width - columns])

    def mean(self, picture: np.ndarray) -> np.ndarray:
        return self._mean(picture[self._marked])

    def pixels_of(self, chosen: Bitmap) -> Bitmap:
        pixels = np.zeros_like(self._marked)
        pixels[self._marked] = chosen[self._labels]
        return pixels

    @cached_property
    def width(self) -> np.ndarray:
        """That of the widest disc inside it."""
        return 2 * self._greatest(np.minimum(self._depth, self._to_frame))

    @cached_property
    def elongation(self) -> np.ndarray:
        """Its area over that of the widest disc inside it."""
        return self.area / (np.pi * np.maximum(self.width / 2, 1) ** 2)

    @cached_property
    def reaches_the_frame(self) -> Bitmap:
        return self._mean(self._to_frame == 1) > 0

    @cached_property
    def half_hidden(self) -> Bitmap:
        """Whether the frame cuts it lengthwise, and so hides how wide it is."""
        return 2 * self._greatest(self._depth) > 1.3 * self.width

    @cached_property
    def lines_the_frame(self) -> Bitmap:
        """Whether it is a narrow band along one side of the picture."""
        shares = self._sides / self._marked.shape[::-1]
        return self.half_hidden & (shares.max(1) > 0.25) & (shares.min(1) < 0.06)

    @cached_property
    def raggedness(self) -> np.ndarray:
        """How much its width varies along its middle, against the mean. A stroke's is about 0.2."""
        mean, square = (self._mean(self._depth**power, self._on_ridge) for power in (1, 2))
        return np.sqrt(np.maximum(square - mean**2, 0)) / np.maximum(mean, 1)

    @cached_property
    def grain(self) -> np.ndarray:
        """Fine contrast well inside it, as optical density in the red channel."""
        density = cv2.LUT(self._picture[..., 0], np.log(np.arange(256, dtype=np.float32) + 8))
        fine = cv2.GaussianBlur(density, (0, 0), 0.7, density)[self._marked]
        coarse = cv2.GaussianBlur(density, (0, 0), 2, density)[self._marked]
        return self._mean(np.abs(fine - coarse), self._depth > 2.5)

    @cached_property
    def density(self) -> np.ndarray:
        """Red, green and blue optical density, as three rows."""
        return np.array([self._mean(row) for row in _DENSITY[self._picture[self._marked]].T])

    def _mean(self, values: np.ndarray, where: Bitmap | slice = slice(None)) -> np.ndarray:
        labels = self._labels[where]
        counts = np.maximum(np.bincount(labels, minlength=self.count), 1)
        return np.bincount(labels, values[where], self.count) / counts

    def _greatest(self, values: np.ndarray) -> np.ndarray:
        greatest = np.zeros(self.count)
        np.maximum.at(greatest, self._labels, values.astype(float))
        return greatest
