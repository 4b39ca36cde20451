"""The field of colour transforms over a slide, computed a tile at a time as it is needed.

Tiles lie on a fixed grid and fade into each other, so the field never depends on who asks for what.
"""

import math

import cv2
import numpy as np

from stainqc import Box, Scan

from . import zones
from .grid import Grid
from .restoration import Restoration
from .tile_cache import Piece, TileCache

# In nodes: the distance between tiles, and how far each reaches into its neighbours.
_STRIDE, _OVERLAP = 176, 8
_SIDE = _STRIDE + 2 * _OVERLAP
# A render works along rows and needs two of them. Each tile takes up to 1.8 MB.
_ROWS_KEPT, _MOST_TILES_KEPT = 2, 64


class Field:
    """A 3 × 4 matrix, less the identity, for each node."""

    def __init__(self, scan: Scan, grid: Grid, restoration: Restoration) -> None:
        self._slide, self._grid, self._restoration = scan.slide.box, grid, restoration
        self._reach = zones.reach(scan)
        # Masks are interpolated to nodes and nodes to pixels, and each spreads a little.
        spread = 2 * math.ceil(grid.spacing / self._reach.downsample + 0.5) + 1
        self._reached = cv2.dilate(self._reach.levels, np.ones((spread, spread), np.uint8))

        count = min(_ROWS_KEPT * (grid.nodes.width // _STRIDE + 3), _MOST_TILES_KEPT)
        self._tiles = TileCache(self._computed, count, _SIDE)

    def touches(self, box: Box) -> bool:
        """It is asked of every tile of a slide, so it keeps to whole numbers."""
        rows, columns = self._reached.shape
        width, height = self._slide.width, self._slide.height
        across = slice(max(box.x * columns // width, 0), max(-(-box.right * columns // width), 0))
        down = slice(max(box.y * rows // height, 0), max(-(-box.bottom * rows // height), 0))
        return bool(np.count_nonzero(self._reached[down, across]))

    def over(self, nodes: Box) -> np.ndarray:
        """12 × height × width, for a box of nodes inside the grid."""
        # A render goes rightwards and down.
        ahead = Box(nodes.x, nodes.y, nodes.width + 2 * _STRIDE, nodes.height + _STRIDE // 2)
        pieces = self._tiles.pieces(self._inked(nodes), nodes, lambda: set(self._inked(ahead)))
        field = np.zeros((12, *nodes.shape), np.float32)
        for part, values in pieces:
            if part:
                field[:, *part.within(nodes)] += values
        return field

    def _inked(self, nodes: Box) -> list[Box]:
        """The tiles that may change any of these nodes."""
        cells = (nodes.grown(_OVERLAP) & self._grid.nodes).tiles(_STRIDE)
        tiles = (cell.grown(_OVERLAP) for cell in cells)
        return [tile for tile in tiles if self.touches(self._grid.pixels(tile & nodes))]

    def _computed(self, tile: Box) -> Piece:
        weights = self._grid.fractions(self._reach, tile) * self._fade(tile)
        return self._restoration.change(tile, weights)

    def _fade(self, tile: Box) -> np.ndarray:
        """Weights that add up to 1 where tiles overlap."""
        rising = np.minimum((np.arange(_SIDE, dtype=np.float32) + 0.5) / (2 * _OVERLAP), 1)

        def ramp(start: int, total: int) -> np.ndarray:
            first, last = start < 0, start + _OVERLAP + _STRIDE >= total
            return np.maximum(rising, first) * np.maximum(rising[::-1], last)

        return np.outer(ramp(tile.y, self._grid.nodes.height), ramp(tile.x, self._grid.nodes.width))
