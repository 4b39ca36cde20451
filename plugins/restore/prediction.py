"""Shows the network a part of the scan, and takes its colour transforms."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from stainqc import Box, Model, Pixels, Scan, resize

from .layout import MOST_SHRINK, MOST_SIGMA, PIXELS_A_NODE, SIDE_STEP, STAIN_SAMPLES, USUAL_GLASS
from .scale import network_downsample, read_averaged

# The sigma of the finest feature that the field may have. It cannot draw a nucleus.
_SMOOTHNESS_UM = 3.0
# In nodes: a smaller sigma would change nothing.
_LEAST_SIGMA = 0.5
# A small scan costs little, so several looks at it are averaged: quarter turns, and times coarser.
_LOOKS = ((0, 1), (1, 2), (2, 1), (3, 2))
_MOST_NODES_LOOKED_OVER = 256 * 256


class Predictor:
    """Each node covers `spacing` × `spacing` pixels, and gets a 3 × 4 matrix."""

    def __init__(self, scan: Scan, model: Model, reference: Mapping[str, np.ndarray]) -> None:
        self._slide, self._model, self._ink = scan.slide, model, scan.masks["ink"]
        downsample = network_downsample(scan.slide)
        self.spacing = round(PIXELS_A_NODE * downsample)
        self._glass = reference.get("glass", np.full(3, USUAL_GLASS)).astype(np.float32) / 255
        self._stain = reference.get("stain", np.zeros((STAIN_SAMPLES, 3))).astype(np.float32) / 255
        sigma = _SMOOTHNESS_UM / (self.spacing * scan.slide.nominal_mpp)
        self._sigma = sigma if sigma > _LEAST_SIGMA else 0.0
        self._known = ("glass" in reference, "stain" in reference)
        self._downsample = downsample
        self._looks: tuple[tuple[int, int], ...] = _LOOKS[:1]
        if math.prod(scan.slide.box.shape) <= _MOST_NODES_LOOKED_OVER * self.spacing**2:
            # Only a field that is smoothed anyway can take in a coarser look.
            self._looks = tuple((turns, coarser if self._sigma else 1) for turns, coarser in _LOOKS)

    def pixels(self, nodes: Box) -> Box:
        return Box(*(edge * self.spacing for edge in (nodes.x, nodes.y, nodes.width, nodes.height)))

    def matrices(self, picture: Pixels, nodes: Box) -> np.ndarray:
        """12 × height × width, from the picture of these nodes."""
        picture = np.dstack([picture, self._ink.crop(self.pixels(nodes), picture.shape[:2])])
        field = self._look(picture, *self._looks[0])
        if others := self._looks[1:]:
            field = np.mean([field, *(self._look(picture, *look) for look in others)], axis=0)
        if self._sigma:
            field = np.stack([cv2.GaussianBlur(plane, (0, 0), self._sigma) for plane in field])
        return field

    def _look(self, picture: Pixels, turns: int, coarser: int) -> np.ndarray:
        rows, columns = (side // PIXELS_A_NODE for side in picture.shape[:2])
        step = SIDE_STEP * coarser
        padding = 0, -picture.shape[0] % step, 0, -picture.shape[1] % step
        picture = cv2.copyMakeBorder(picture, *padding, cv2.BORDER_REFLECT)
        picture = resize(picture, (picture.shape[0] // coarser, picture.shape[1] // coarser))
        planes = np.ascontiguousarray(np.rot90(picture, turns).transpose(2, 0, 1))
        shrink = math.log2(min(self._downsample * coarser, MOST_SHRINK))
        hints = [*self._glass, *self._known, shrink, min(self._sigma / coarser, MOST_SIGMA)]
        (field,) = self._model.run(
            planes[None] * np.float32(1 / 255), self._stain[None], np.array([hints], np.float32)
        )
        field = np.rot90(field[0], -turns, (1, 2))
        if coarser > 1:
            field = np.stack([cv2.resize(plane, None, fx=coarser, fy=coarser) for plane in field])
        return field[:, :rows, :columns]

    def picture(self, nodes: Box) -> Pixels:
        """The scan under these nodes at the network's scale. The last may overhang the scan."""
        box = self.pixels(nodes) & self._slide.box
        if self.spacing < PIXELS_A_NODE:
            return cv2.resize(self._slide.read(box), None, fx=PIXELS_A_NODE, fy=PIXELS_A_NODE)
        picture = read_averaged(self._slide, box, self._downsample)
        below, right = np.multiply(nodes.shape, PIXELS_A_NODE) - picture.shape[:2]
        return cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_REPLICATE)
