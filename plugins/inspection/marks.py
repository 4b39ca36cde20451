"""Statistics of the connected pieces of a bitmap."""

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc.bitmaps import Bitmap, labelled


class Marks:
    """The connected pieces of a bitmap. Each array has a value for each, in the same order."""

    def __init__(self, marked: Bitmap, apart: Bitmap | None = None) -> None:
        """The part of it that is `apart` forms pieces of its own."""
        if apart is None or not apart.any():
            labels, stats = labelled(marked)
        else:
            (labels, stats), (others, more) = labelled(marked & ~apart), labelled(apart)
            labels[apart] = others[apart] + len(stats) - 1
            stats = np.vstack([stats, more[1:]])
        self.shape = marked.shape
        self.area = stats[1:, cv2.CC_STAT_AREA]
        self.length = np.hypot(stats[1:, cv2.CC_STAT_WIDTH], stats[1:, cv2.CC_STAT_HEIGHT])
        # Only the marked pixels are kept, since an overview may have tens of millions.
        self._places = np.flatnonzero(marked)
        self._owners = labels.ravel()[self._places] - 1

    def mean(self, picture: np.ndarray, where: Bitmap | None = None) -> NDArray[np.float64]:
        """Over each mark, or over its part in `where`; 0 if it has no such part."""
        chosen = slice(None) if where is None else where.ravel()[self._places]
        owners, count = self._owners[chosen], len(self.area)
        totals = np.bincount(owners, picture.ravel()[self._places[chosen]], count)
        return totals / np.maximum(np.bincount(owners, minlength=count), 1)

    def greatest(self, picture: np.ndarray) -> NDArray[np.float64]:
        greatest = np.zeros(len(self.area))
        np.maximum.at(greatest, self._owners, picture.ravel()[self._places].astype(float))
        return greatest

    def pixels_of(self, chosen: Bitmap) -> Bitmap:
        pixels = np.zeros(self.shape, bool)
        pixels.ravel()[self._places] = chosen[self._owners]
        return pixels

    def best_places(self, mark: int, rank: np.ndarray, count: int) -> list[int]:
        """The flat index of the highest-ranking pixel in each of `count` stretches of a mark."""
        own = self._places[self._owners == mark]
        stretches = np.array_split(own, min(count, len(own)))
        return [stretch[rank.ravel()[stretch].argmax()] for stretch in stretches]
