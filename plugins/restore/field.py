"""The field of colour transforms over a slide, worked out a tile at a time as it is needed.

Tiles lie on a fixed grid and fade into each other, so the field never depends on who asks for what.
"""

import math

import cv2
import numpy as np

from stainqc import Box, Mask, Scan

from . import zones
from .layout import PIXELS_A_NODE, SIDE_STEP
from .prediction import Predictor
from .tile_cache import TileCache

# In nodes: the distance between tiles, and how far each reaches into its neighbours.
_STRIDE, _OVERLAP = 128, 16
_SIDE = _STRIDE + 2 * _OVERLAP
# In nodes: the network sees this far around a tile's ink, and no less than it was trained on.
_CONTEXT, _LEAST_SEEN = 16, 96
# A render works along rows and needs three of them. Each tile takes 1.2 MB.
_ROWS_KEPT, _MOST_TILES_KEPT = 3, 96
_NO_CHANGE = np.eye(3, 4, dtype=np.float32).reshape(12, 1, 1)


class Field:
    """A 3 × 4 matrix, less the identity, for each node."""

    def __init__(self, scan: Scan, predictor: Predictor) -> None:
        self._slide, self._predictor, self.spacing = scan.slide.box, predictor, predictor.spacing
        height, width = (math.ceil(side / self.spacing) for side in self._slide.shape)
        self.nodes = Box(0, 0, width, height)

        self._reach = zones.reach(scan)
        # Masks are interpolated to nodes and nodes to pixels, and each spreads a little.
        spread = 2 * math.ceil(self.spacing / self._reach.downsample + 0.5) + 1
        self._reached = cv2.dilate(self._reach.levels, np.ones((spread, spread), np.uint8))
        opaque, tissue = scan.masks["opaque"], scan.masks["tissue"]
        # Hidden tissue stays hidden, so that nobody takes it for a gap or for what was there.
        self._kept = scan.masks["suspect"] | (opaque & tissue)
        self._wiped = opaque - tissue
        self._glass = np.column_stack([np.zeros((3, 3)), predictor.glass]).astype(np.float32)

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
        field = np.zeros((12, *nodes.shape), np.float32)
        for cell in (nodes.grown(_OVERLAP) & self.nodes).tiles(_STRIDE):
            part = cell.grown(_OVERLAP) & nodes
            if part and self.touches(self._predictor.pixels(part)):
                self._tiles.add(cell.grown(_OVERLAP), part, field[:, *part.within(nodes)])
        return field

    def _worked_out(self, tile: Box) -> np.ndarray:
        field = np.zeros((12, *tile.shape), np.float32)
        share = self._shares(self._reach, tile) * self._fade(tile)
        # Wholly kept up to the mask's own edge and a node beyond it.
        kept = cv2.dilate(self._shares(self._kept, tile), np.ones((3, 3), np.uint8))
        share *= np.clip(1 - 2 * kept, 0, 1)
        x, y, width, height = cv2.boundingRect((share > 0).view(np.uint8))
        if not (inked := Box(tile.x + x, tile.y + y, width, height) & self.nodes):
            return field
        seen = self._view_of(inked)
        matrices = self._predictor.matrices(seen)[:, *inked.within(seen)]
        if (wiped := self._shares(self._wiped, inked)).any():
            matrices = matrices + (self._glass.reshape(12, 1, 1) - matrices) * wiped
        field[:, *inked.within(tile)] = (matrices - _NO_CHANGE) * share[inked.within(tile)]
        return field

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

    def _shares(self, mask: Mask, nodes: Box) -> np.ndarray:
        return mask.crop(self._predictor.pixels(nodes), nodes.shape) * np.float32(1 / 255)
