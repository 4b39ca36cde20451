"""A second opinion on what the overview shows, from a bounded number of tiles at high power."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stainqc import Pixels, Scan

from ..lighting import balanced
from ..marks import Marks
from .tiles import CLOSE_MPP, has_high_power, read_tiles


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
        self,
        marks: Marks,
        importance: np.ndarray,
        rank: np.ndarray,
        most: int,
        mpp: float = CLOSE_MPP,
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
        tiles = read_tiles(self.scan, np.array(places, np.intp), marks.shape, mpp)
        counts = np.bincount(owners, minlength=len(importance))
        counts = np.where(counts > 0, counts, np.nan)
        return {
            name: np.bincount(owners, found, len(importance)) / counts
            for name, found in self.at(tiles).items()
        }
