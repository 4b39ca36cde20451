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
        self._pieces, stats = labelled(marked)
        self.count = len(stats)
        self._places = np.nonzero(marked)
        self._labels = self._pieces[self._places]
        self.area = np.maximum(stats[:, cv2.CC_STAT_AREA], 1)
        self._sides = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]]
        # A mark may go on beyond the frame, so the frame is not its edge.
        self._depth = np.minimum(distance_to(~marked), max(marked.shape))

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
        rows, columns = self._places
        height, width = self._marked.shape
        to_frame = np.minimum(
            np.minimum(rows + 1, height - rows), np.minimum(columns + 1, width - columns)
        )
        return 2 * self._greatest(np.minimum(self._depth[self._places], to_frame))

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
        return 2 * self._greatest(self._depth[self._places]) > 1.3 * self.width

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
        values = _DENSITY[self._picture[self._marked]]
        return (
            np.array([np.bincount(self._labels, row, self.count) for row in values.T]) / self.area
        )

    def _greatest(self, values: np.ndarray) -> np.ndarray:
        greatest = np.zeros(self.count)
        np.maximum.at(greatest, self._labels, values.astype(float))
        return greatest
