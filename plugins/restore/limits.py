"""Where the network's answer is not taken: doubtful marks, and ink that hides all beneath it."""

import math

import cv2
import numpy as np

from stainqc import Box, Mask, Pixels, Scan, resize

from .prediction import Predictor

_NO_CHANGE = np.eye(3, 4, dtype=np.float32).reshape(12, 1, 1)

# Whatever the masks say, ink is opaque where nothing this near is brighter than this level.
_DARK_UM, _DARK_LEVEL = 16.0, 12
# The sigma of the edge of what is left as scanned. A sharper one would pass for a row of nuclei.
_EDGE_UM = 6.0


class Limits:
    def __init__(self, scan: Scan, predictor: Predictor) -> None:
        self._masks, self._pixels = scan.masks, predictor.pixels
        self._node_um = predictor.spacing * scan.slide.nominal_mpp
        glass = np.column_stack([np.zeros((3, 3)), predictor.glass])
        self._to_glass = glass.astype(np.float32).reshape(12, 1, 1)

    def change(self, matrices: np.ndarray, picture: Pixels, nodes: Box) -> np.ndarray:
        """The matrices that hold, less the identity."""
        opaque, suspect, tissue = (
            self.shares(self._masks[name], nodes) for name in ("opaque", "suspect", "tissue")
        )
        opaque = np.maximum(opaque, self._dark(picture, nodes))
        if not opaque.any() and not suspect.any():
            return matrices - _NO_CHANGE
        matrices = matrices + (self._to_glass - matrices) * np.minimum(opaque, 1 - tissue)
        # Hidden tissue stays hidden, so that nobody takes it for a gap or for what was there.
        kept = np.maximum(suspect, np.minimum(opaque, tissue))
        return (matrices - _NO_CHANGE) * (1 - self._softened(kept))

    def shares(self, mask: Mask, nodes: Box) -> np.ndarray:
        return mask.crop(self._pixels(nodes), nodes.shape) * np.float32(1 / 255)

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
