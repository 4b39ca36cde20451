"""Decides each node's matrix: measured on glass, predicted on tissue, or none under opaque ink."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from stainqc import Box, Model, Pixels, Scan
from stainqc.bitmaps import Bitmap

from . import zones
from .fringe import only_the_pen, without_rims
from .grid import NO_CHANGE, Grid, node_colours
from .ink_on_glass import InkOnGlass
from .layout import PIXELS_A_NODE, SIDE_STEP
from .prediction import Predictor
from .tile_cache import NOTHING, Piece

# In nodes: the network sees this far around the ink, and no less than it was trained on.
_CONTEXT, _LEAST_SEEN = 12, 64
# Whatever the masks say, ink is opaque where nothing this near is brighter than this level.
_DARK_UM, _DARK_LEVEL = 16.0, 12
# The sigma of the edge of what is left as scanned. A sharper one would pass for a row of nuclei.
_EDGE_UM = 6.0
# The pen's colour is looked for within this many widths of its fringe.
_FRINGES = 1.5


class Restoration:
    def __init__(
        self, scan: Scan, grid: Grid, model: Model, reference: Mapping[str, np.ndarray]
    ) -> None:
        tissue = scan.masks["tissue"]
        if "missed_tissue" in reference:
            tissue |= scan.mask(reference["missed_tissue"])
        self._masks, self._grid = {**scan.masks, "tissue": tissue}, grid
        self._predictor = Predictor(grid, scan.masks["ink"], model, reference)
        self._on_glass = InkOnGlass(scan, grid, tissue, reference)
        self._fringe_nodes = _FRINGES * zones.fringe(scan) / grid.spacing

    def change(self, tile: Box, weights: np.ndarray) -> Piece:
        """The matrices less the identity, times `weights`, where those are not 0."""
        if not (inked := _bounds(weights > 0, tile) & self._grid.nodes):
            return NOTHING
        seen = _window(inked, self._grid.nodes, tile.width)
        picture = self._grid.picture(seen)
        matrices, measured = self._on_glass.matrices(picture, seen)
        rest = (weights[inked.within(tile)] > 0) & (measured[inked.within(seen)] < 1)
        # The network is most of the cost, and much ink lies only on glass.
        if on_tissue := _bounds(rest, inked):
            window = _window(on_tissue, seen, tile.width)
            part = window.within(seen)
            pixels = (slice(PIXELS_A_NODE * one.start, PIXELS_A_NODE * one.stop) for one in part)
            predicted = self._predicted(picture[*pixels], window)
            matrices[:, *part] += (predicted - matrices[:, *part]) * (1 - measured[part])
        change = self._where_known(matrices, picture, seen)
        return Piece(inked, change[:, *inked.within(seen)] * weights[inked.within(tile)])

    def _predicted(self, picture: Pixels, nodes: Box) -> np.ndarray:
        matrices = self._predictor.matrices(picture, nodes)
        inked = self._grid.fractions(self._on_glass.ink, nodes)
        scanned = node_colours(picture)
        if self._grid.is_thumbnail:
            matrices = without_rims(matrices, scanned)
        return only_the_pen(matrices, scanned, inked, self._fringe_nodes)

    def _where_known(self, matrices: np.ndarray, picture: Pixels, nodes: Box) -> np.ndarray:
        """The matrices less the identity, but none on doubtful marks and hidden tissue."""
        opaque, suspect, tissue = (
            self._grid.fractions(self._masks[name], nodes)
            for name in ("opaque", "suspect", "tissue")
        )
        dark = node_colours(picture).max(0) < _DARK_LEVEL / 255
        near = _square(math.ceil(_DARK_UM / self._grid.node_um))
        opaque = np.maximum(opaque, cv2.morphologyEx(dark.view(np.uint8), cv2.MORPH_OPEN, near))
        if (wiped := np.minimum(opaque, 1 - tissue)).any():
            matrices += (self._on_glass.plain(nodes) - matrices) * wiped
        matrices -= NO_CHANGE
        # Hidden tissue stays hidden, so that nobody takes it for a gap or for what was there.
        if (kept := np.maximum(suspect, np.minimum(opaque, tissue))).any():
            matrices *= 1 - self._softened(kept)
        return matrices

    def _softened(self, kept: np.ndarray) -> np.ndarray:
        """Whole up to the mask's own edge and a node beyond it, and fading out from there."""
        whole = np.minimum(2 * cv2.dilate(kept, _square(1)), 1)
        sigma = _EDGE_UM / self._grid.node_um
        if (reach := int(2 * sigma)) == 0:
            # From one such node to the next is soft enough.
            return whole
        return np.maximum(whole, cv2.GaussianBlur(cv2.dilate(whole, _square(reach)), (0, 0), sigma))


def _bounds(chosen: Bitmap, nodes: Box) -> Box:
    """The box around the chosen ones of these nodes."""
    x, y, width, height = cv2.boundingRect(chosen.view(np.uint8))
    return Box(nodes.x + x, nodes.y + y, width, height)


def _window(wanted: Box, outer: Box, most: int) -> Box:
    """A box around `wanted` and inside `outer`, of a size that the network takes."""
    step = SIDE_STEP // PIXELS_A_NODE

    def span(start: int, length: int, first: int, total: int) -> tuple[int, int]:
        side = math.ceil((length + 2 * _CONTEXT) / step) * step
        side = min(max(side, _LEAST_SEEN), most, total)
        return min(max(start - (side - length) // 2, first), first + total - side), side

    x, width = span(wanted.x, wanted.width, outer.x, outer.width)
    y, height = span(wanted.y, wanted.height, outer.y, outer.height)
    return Box(x, y, width, height)


def _square(radius: int) -> np.ndarray:
    return np.ones((2 * radius + 1,) * 2, np.uint8)
