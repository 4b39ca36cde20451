"""The field of colour transforms over a slide, worked out a tile at a time as it is needed.

Tiles lie on a fixed grid and fade into each other, so the field never depends on who asks for what.
"""

import math

import cv2
import numpy as np

from stainqc import Box, Scan

from . import zones
from .layout import PIXELS_A_NODE, SIDE_STEP
from .prediction import Predictor
from .safeguards import Safeguards
from .tile_cache import NOTHING, Piece, TileCache

# In nodes: the distance between tiles, and how far each reaches into its neighbours.
_STRIDE, _OVERLAP = 176, 8
_SIDE = _STRIDE + 2 * _OVERLAP
# In nodes: the network sees this far around a tile's ink, and no less than it was trained on.
_CONTEXT, _LEAST_SEEN = 12, 64
# A render works along rows and needs two of them. Each tile takes up to 1.8 MB.
_ROWS_KEPT, _MOST_TILES_KEPT = 2, 64


class Field:
    """A 3 × 4 matrix, less the identity, for each node."""

    def __init__(self, scan: Scan, predictor: Predictor, safeguards: Safeguards) -> None:
        self._slide, self._predictor, self.spacing = scan.slide.box, predictor, predictor.spacing
        height, width = (math.ceil(side / self.spacing) for side in self._slide.shape)
        self.nodes = Box(0, 0, width, height)

        self._reach = zones.reach(scan)
        # Masks are interpolated to nodes and nodes to pixels, and each spreads a little.
        spread = 2 * math.ceil(self.spacing / self._reach.downsample + 0.5) + 1
        self._reached = cv2.dilate(self._reach.levels, np.ones((spread, spread), np.uint8))
        self._safeguards = safeguards

        count = min(_ROWS_KEPT * (width // _STRIDE + 3), _MOST_TILES_KEPT)
        self._tiles = TileCache(self._worked_out, count, _SIDE)

    def touches(self, box: Box) -> bool:
        """It is asked of every tile of a slide, so it keeps to whole numbers."""
        rows, columns = self._reached.shape
        width, height = self._slide.width, self._slide.height
        across = slice(max(box.x * columns // width, 0), max(-(-box.right * columns // width), 0))
        down = slice(max(box.y * rows // height, 0), max(-(-box.bottom * rows // height), 0))
        return bool(np.count_nonzero(self._reached[down, across]))

    def over(self, nodes: Box) -> np.ndarray:
        """12 × height × width, for a box of nodes inside `self.nodes`."""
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
        cells = (nodes.grown(_OVERLAP) & self.nodes).tiles(_STRIDE)
        tiles = (cell.grown(_OVERLAP) for cell in cells)
        return [tile for tile in tiles if self.touches(self._predictor.pixels(tile & nodes))]

    def _worked_out(self, tile: Box) -> Piece:
        share = self._safeguards.shares(self._reach, tile) * self._fade(tile)
        x, y, width, height = cv2.boundingRect((share > 0).view(np.uint8))
        if not (inked := Box(tile.x + x, tile.y + y, width, height) & self.nodes):
            return NOTHING
        seen = self._view_of(inked)
        picture = self._predictor.picture(seen)
        change = self._safeguards.change(self._predictor.matrices(picture, seen), picture, seen)
        return Piece(inked, change[:, *inked.within(seen)] * share[inked.within(tile)])

    def _view_of(self, inked: Box) -> Box:
        """A box around the ink, of a size that the network takes, inside the slide."""
        step = SIDE_STEP // PIXELS_A_NODE

        def span(start: int, length: int, total: int) -> tuple[int, int]:
            wanted = math.ceil((length + 2 * _CONTEXT) / step) * step
            side = min(max(wanted, _LEAST_SEEN), _SIDE, total)
            return min(max(start - (side - length) // 2, 0), total - side), side

        x, width = span(inked.x, inked.width, self.nodes.width)
        y, height = span(inked.y, inked.height, self.nodes.height)
        return Box(x, y, width, height)

    def _fade(self, tile: Box) -> np.ndarray:
        """Weights that add up to 1 where tiles overlap."""
        rising = np.minimum((np.arange(_SIDE, dtype=np.float32) + 0.5) / (2 * _OVERLAP), 1)

        def ramp(start: int, total: int) -> np.ndarray:
            first, last = start < 0, start + _OVERLAP + _STRIDE >= total
            return np.maximum(rising, first) * np.maximum(rising[::-1], last)

        return np.outer(ramp(tile.y, self.nodes.height), ramp(tile.x, self.nodes.width))
