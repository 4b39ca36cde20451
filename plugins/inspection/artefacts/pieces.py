"""The connected parts of a bitmap, each cut out so that it can be examined cheaply."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stainqc.bitmaps import Bitmap, dilated, labelled


@dataclass(frozen=True)
class Piece:
    window: tuple[slice, slice]
    inside: Bitmap

    def of(self, values: np.ndarray, where: Bitmap | None = None) -> np.ndarray:
        """The values under the piece, or under another part of its window."""
        return values[self.window][self.inside if where is None else where]

    def rim(self, nearest: int, farthest: int) -> Bitmap:
        return dilated(self.inside, farthest) & ~dilated(self.inside, nearest)


def pieces(bitmap: Bitmap, min_length: float, margin: int = 0) -> Iterator[Piece]:
    """Those whose bounding box has a diagonal of at least `min_length`."""
    if not bitmap.any():
        return
    labels, stats = labelled(bitmap)
    for label in np.flatnonzero(np.hypot(stats[1:, 2], stats[1:, 3]) >= min_length) + 1:
        x, y, width, height, _ = stats[label].tolist()
        window = np.s_[
            max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin
        ]
        yield Piece(window, labels[window] == int(label))
