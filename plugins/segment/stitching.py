"""Overlapping tiles of scores, blended into one map of labels that is never held whole."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from stainqc import Box


@dataclass(frozen=True)
class Tiling:
    """Cells that abut, each within a tile.

    Of the overlap between two tiles, each one's outer quarter is dropped, and in the middle half
    one fades into the other. So a model that sees no further than that quarter gives what it would
    on the whole picture, and any other has no step at a tile's border.
    """

    side: int
    overlap: int

    @property
    def step(self) -> int:
        return self.side - self.overlap

    def tile(self, cell: Box) -> Box:
        return Box(cell.x - self.overlap // 4, cell.y - self.overlap // 4, self.side, self.side)

    def reach(self, cell: Box) -> Box:
        """Where the cell's tile counts."""
        return self.tile(cell).grown(-(self.overlap // 4))

    def stitched(self, tiles: Iterable[tuple[Box, np.ndarray]]) -> Iterator[tuple[Box, np.ndarray]]:
        """From cells in reading order with their tiles' scores, to cells with their labels.

        Only the bands that a later tile needs are kept: one row of them.
        """
        step, fade, dropped = self.step, self.overlap // 2, self.overlap // 4
        rise = (np.arange(fade, dtype=np.float32) + 0.5) / max(fade, 1)
        profile = np.concatenate([rise, np.ones(step - fade, np.float32), rise[::-1]])
        weights, kept = np.outer(profile, profile), slice(dropped, self.side - dropped)
        right: dict[tuple[int, int], np.ndarray] = {}
        below: dict[tuple[int, int], np.ndarray] = {}
        for cell, scores in tiles:
            weighted = scores[:, kept, kept] * weights
            weighted[:, :, :fade] += right.get((cell.x, cell.y), 0)
            right = {(cell.right, cell.y): weighted[:, :, step:]}
            weighted[:, :fade, :step] += below.pop((cell.x, cell.y), 0)
            below = {place: band for place, band in below.items() if place[1] >= cell.y}
            below[cell.x, cell.bottom] = weighted[:, step:, :step].copy()
            yield cell, _winners(weighted[:, :step, :step])


def _winners(scores: np.ndarray) -> np.ndarray:
    """Plane by plane, which is several times faster than `argmax` over the first axis."""
    best, labels = scores[0].copy(), np.zeros(scores.shape[1:], np.uint8)
    for index, plane in enumerate(scores[1:], 1):
        np.maximum(labels, (plane > best) * np.uint8(index), out=labels)
        np.maximum(best, plane, out=best)
    return labels
