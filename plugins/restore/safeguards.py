"""Where the network's answer is not taken: glass, the fringe, doubtful and opaque marks."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from stainqc import Box, Mask, Pixels, Scan, resize
from stainqc.bitmaps import Bitmap, dilated

from . import zones
from .cells import cells_among
from .fringe import applied, only_the_pen
from .ink_on_glass import through_ink
from .layout import PIXELS_A_NODE, USUAL_GLASS
from .prediction import Predictor

_NO_CHANGE = np.eye(3, 4, dtype=np.float32).reshape(12, 1, 1)

# Whatever the masks say, ink is opaque where nothing this near is brighter than this level.
_DARK_UM, _DARK_LEVEL = 16.0, 12
# The sigma of the edge of what is left as scanned. A sharper one would pass for a row of nuclei.
_EDGE_UM = 6.0
# In a mask's pixels: how far tissue or ink may reach beyond it.
_MARGIN = 1.5
# The pen's colour is looked for within this many widths of its fringe.
_FRINGES = 1.5
_CRUMB_CONTRAST, _GRAIN_UM = 0.08, 40.0


class Safeguards:
    def __init__(
        self, scan: Scan, predictor: Predictor, reference: Mapping[str, np.ndarray]
    ) -> None:
        self._masks, self._pixels = scan.masks, predictor.pixels
        self._slide, self._spacing = scan.slide, predictor.spacing
        self._node_um = predictor.spacing * scan.slide.nominal_mpp
        self._fringe_nodes = _FRINGES * zones.fringe(scan) / predictor.spacing
        self._shows_cells = predictor.spacing >= PIXELS_A_NODE
        glass = reference.get("glass_map", np.full((1, 1, 3), USUAL_GLASS))
        self._glass = [scan.mask(plane.astype(np.uint8)) for plane in np.moveaxis(glass, 2, 0)]
        ink, tissue = scan.masks["ink"], scan.masks["tissue"]
        # In a thumbnail, JPEG smears the pen's colour beyond its mask.
        self._inked = ink if self._shows_cells else ink.grown(_MARGIN * ink.downsample)
        self._bare = ~tissue.grown(_MARGIN * tissue.downsample)
        if self._shows_cells and "sparse" in reference:
            self._bare |= tissue

    def change(self, matrices: np.ndarray, picture: Pixels, nodes: Box) -> np.ndarray:
        """The matrices that hold, less the identity."""
        opaque, suspect, tissue = (
            self.shares(self._masks[name], nodes) for name in ("opaque", "suspect", "tissue")
        )
        opaque = np.maximum(opaque, self._dark(picture, nodes))
        inked, bare = self.shares(self._inked, nodes), self.shares(self._bare, nodes)
        to_glass = np.zeros_like(matrices)
        to_glass[3::4] = [self.shares(plane, nodes) for plane in self._glass]

        trusted = only_the_pen(matrices, picture, inked, self._fringe_nodes)
        if bare.any():
            measured, holds = self._on_glass(matrices, to_glass, picture, nodes, bare > 0)
            trusted += (measured - trusted) * (bare * holds)
        if not opaque.any() and not suspect.any():
            return trusted - _NO_CHANGE
        trusted += (to_glass - trusted) * np.minimum(opaque, 1 - tissue)
        # Hidden tissue stays hidden, so that nobody takes it for a gap or for what was there.
        kept = np.maximum(suspect, np.minimum(opaque, tissue))
        return (trusted - _NO_CHANGE) * (1 - self._softened(kept))

    def shares(self, mask: Mask, nodes: Box) -> np.ndarray:
        return mask.crop(self._pixels(nodes), nodes.shape) * np.float32(1 / 255)

    def _on_glass(
        self, network: np.ndarray, to_glass: np.ndarray, picture: Pixels, nodes: Box, bare: Bitmap
    ) -> tuple[np.ndarray, np.ndarray]:
        """Matrices for bare glass, and how far they hold."""
        glass = to_glass[3::4]
        if not self._shows_cells:
            # A thumbnail has no cells to keep, but there may be a crumb of tissue beside the ink.
            left = np.abs(applied(network, picture) - glass).max(0)
            return to_glass, np.maximum(self.shares(self._inked, nodes), left < _CRUMB_CONTRAST)
        # Opaque pen may have a sharp grain, which would pass for cells.
        grainy = self.shares(self._masks["opaque"], nodes) > 0.5
        grainy = dilated(grainy, math.ceil(_GRAIN_UM / self._node_um)) & bare
        cells = cells_among(self._slide, picture, nodes, self._spacing, bare & ~grainy)
        measured, holds = through_ink(picture, cells, self._node_um, glass.transpose(1, 2, 0))
        return np.where(grainy, to_glass, measured), holds

    def _dark(self, picture: Pixels, nodes: Box) -> np.ndarray:
        red, green, blue = cv2.split(resize(picture, nodes.shape))
        dark = np.maximum(np.maximum(red, green), blue) < _DARK_LEVEL
        near = _square(math.ceil(_DARK_UM / self._node_um))
        return cv2.morphologyEx(dark.view(np.uint8), cv2.MORPH_OPEN, near)

    def _softened(self, kept: np.ndarray) -> np.ndarray:
        """Whole up to the mask's own edge and a node beyond it, and fading out from there."""
        whole = np.minimum(2 * cv2.dilate(kept, _square(1)), 1)
        sigma = _EDGE_UM / self._node_um
        if (reach := int(2 * sigma)) == 0:
            # From one such node to the next is soft enough.
            return whole
        return np.maximum(whole, cv2.GaussianBlur(cv2.dilate(whole, _square(reach)), (0, 0), sigma))


def _square(radius: int) -> np.ndarray:
    return np.ones((2 * radius + 1,) * 2, np.uint8)
