"""Shows the network a part of the scan, and takes its colour matrices."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from stainqc import Box, Mask, Model, Pixels, resize
from stainqc.colour import USUAL_GLASS

from .grid import Grid
from .layout import MOST_SHRINK, MOST_SIGMA, PIXELS_A_NODE, SIDE_STEP, STAIN_SAMPLES

# The sigma of the finest feature that the field may have. It cannot draw a nucleus.
_SMOOTHNESS_UM = 3.0
# In nodes: a smaller sigma would change nothing.
_LEAST_SIGMA = 0.5
# A small, close field costs little, so runs are averaged: quarter turns, and times coarser.
_AUGMENTATIONS = ((0, 1), (1, 2), (2, 1), (3, 2))
_MOST_NODES_AUGMENTED = 256 * 256


class Predictor:
    def __init__(
        self, grid: Grid, ink: Mask, model: Model, reference: Mapping[str, np.ndarray]
    ) -> None:
        self._grid, self._model, self._ink = grid, model, ink
        self._glass = reference.get("glass", np.full(3, USUAL_GLASS)).astype(np.float32) / 255
        self._stain = reference.get("stain", np.zeros((STAIN_SAMPLES, 3))).astype(np.float32) / 255
        self._known = ("glass" in reference, "stain" in reference)
        sigma = _SMOOTHNESS_UM / grid.node_um
        self._sigma = sigma if sigma > _LEAST_SIGMA else 0.0
        small = math.prod(grid.nodes.shape) <= _MOST_NODES_AUGMENTED
        self._augmentations = _AUGMENTATIONS if small and self._sigma else _AUGMENTATIONS[:1]

    def matrices(self, picture: Pixels, nodes: Box) -> np.ndarray:
        """12 × height × width, from the picture of these nodes."""
        ink = self._ink.crop(self._grid.pixels(nodes), picture.shape[:2])
        picture = cv2.merge([picture, ink])
        field, *others = (self._run(picture, *one) for one in self._augmentations)
        if others:
            field = np.mean([field, *others], axis=0)
        if self._sigma:
            field = np.stack([cv2.GaussianBlur(plane, (0, 0), self._sigma) for plane in field])
        return field

    def _run(self, picture: np.ndarray, turns: int, coarser: int) -> np.ndarray:
        rows, columns = (side // PIXELS_A_NODE for side in picture.shape[:2])
        step = SIDE_STEP * coarser
        padding = 0, -picture.shape[0] % step, 0, -picture.shape[1] % step
        picture = cv2.copyMakeBorder(picture, *padding, cv2.BORDER_REFLECT)
        picture = resize(picture, (picture.shape[0] // coarser, picture.shape[1] // coarser))
        planes = np.ascontiguousarray(np.rot90(picture, turns).transpose(2, 0, 1))
        shrink = math.log2(min(self._grid.downsample * coarser, MOST_SHRINK))
        hints = [*self._glass, *self._known, shrink, min(self._sigma / coarser, MOST_SIGMA)]
        (field,) = self._model.run(
            planes[None] * np.float32(1 / 255), self._stain[None], np.array([hints], np.float32)
        )
        field = np.rot90(field[0], -turns, (1, 2))
        if coarser > 1:
            field = np.stack([cv2.resize(plane, None, fx=coarser, fy=coarser) for plane in field])
        return field[:, :rows, :columns]
