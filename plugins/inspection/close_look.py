"""A second opinion on what the overview shows, from a bounded number of tiles at high power."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc import Pixels, Scan
from stainqc.bitmaps import Bitmap, labelled

from .lighting import balanced
from .tiles import has_high_power, read_tiles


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


@dataclass(frozen=True)
class CloseLook:
    scan: Scan
    model: Path

    def at(self, tiles: Pixels) -> dict[str, NDArray[np.float32]]:
        """For each map, its highest probability near the middle of each tile."""
        model = self.scan.model(self.model)
        names = model.metadata["tile_maps"].split(",")
        if not len(tiles):
            return dict.fromkeys(names, np.zeros(0, np.float32))
        tiles = balanced(self.scan, tiles)
        found = model.run(np.ascontiguousarray(tiles.transpose(0, 3, 1, 2), np.float32))[0]
        return dict(zip(names, found[..., 1:-1, 1:-1].max((2, 3)).T, strict=True))

    def of(
        self, marks: Marks, importance: np.ndarray, rank: np.ndarray, most: int
    ) -> dict[str, NDArray[np.float64]]:
        """For each map, its mean probability on each mark; NaN on those that got no tile.

        The marks share at most `most` tiles by their importance, which is the number that each
        deserves. A tile goes where `rank` is highest.
        """
        if not has_high_power(self.scan):
            most = 0
        wanted = np.ceil(importance * min(most / 2 / max(importance.sum(), 1), 1)).astype(int)
        owners: list[int] = []
        places: list[int] = []
        for mark in np.argsort(-importance, kind="stable")[:most].tolist():
            if (count := min(wanted[mark], most - len(places))) > 0:
                places += marks.best_places(mark, rank, count)
                owners += [mark] * (len(places) - len(owners))
        tiles = read_tiles(self.scan, np.array(places, np.intp), marks.shape)
        counts = np.bincount(owners, minlength=len(importance))
        counts = np.where(counts > 0, counts, np.nan)
        return {
            name: np.bincount(owners, found, len(importance)) / counts
            for name, found in self.at(tiles).items()
        }
