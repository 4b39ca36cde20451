"""Shows the network a part of the scan, and takes its colour transforms."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from stainqc import Box, Model, Pixels, Scan

from .layout import MOST_SHRINK, PIXELS_A_NODE, SIDE_STEP, STAIN_SAMPLES, USUAL_GLASS
from .scale import network_downsample

# The sigma of the finest feature that the field may have. It cannot draw a nucleus.
_SMOOTHNESS_UM = 3.0
# In nodes: a smaller sigma would change nothing, and the network knows of none larger.
_LEAST_SIGMA, _MOST_SIGMA = 0.5, 6.0


class Predictor:
    """Each node covers `spacing` × `spacing` pixels, and gets a 3 × 4 matrix."""

    def __init__(self, scan: Scan, model: Model, reference: Mapping[str, np.ndarray]) -> None:
        self._slide, self._model, self._ink = scan.slide, model, scan.masks["ink"]
        downsample = network_downsample(scan.slide)
        self.spacing = round(PIXELS_A_NODE * downsample)
        self.glass = reference.get("glass", np.full(3, USUAL_GLASS)).astype(np.float32) / 255
        self._stain = reference.get("stain", np.zeros((STAIN_SAMPLES, 3))).astype(np.float32) / 255
        sigma = _SMOOTHNESS_UM / (self.spacing * scan.slide.nominal_mpp)
        self._sigma = sigma if sigma > _LEAST_SIGMA else 0.0
        known = ("glass" in reference, "stain" in reference)
        scales = math.log2(min(downsample, MOST_SHRINK)), min(self._sigma, _MOST_SIGMA)
        self._hints = np.array([*self.glass, *known, *scales], np.float32)

    def pixels(self, nodes: Box) -> Box:
        return Box(*(edge * self.spacing for edge in (nodes.x, nodes.y, nodes.width, nodes.height)))

    def matrices(self, nodes: Box) -> np.ndarray:
        """12 × height × width."""
        height, width = (length * PIXELS_A_NODE for length in nodes.shape)
        ink = self._ink.crop(self.pixels(nodes), (height, width))
        padding = 0, -height % SIDE_STEP, 0, -width % SIDE_STEP
        picture = cv2.copyMakeBorder(
            np.dstack([self._picture(nodes), ink]), *padding, cv2.BORDER_REFLECT
        )
        planes = np.ascontiguousarray(picture.transpose(2, 0, 1)) * np.float32(1 / 255)
        field = self._model.run(planes[None], self._stain[None], self._hints[None])[0][0]
        if self._sigma:
            field = np.stack([cv2.GaussianBlur(plane, (0, 0), self._sigma) for plane in field])
        return field[:, : nodes.height, : nodes.width]

    def _picture(self, nodes: Box) -> Pixels:
        """The scan under these nodes at the network's scale. The last may overhang the scan."""
        box = self.pixels(nodes) & self._slide.box
        if self.spacing < PIXELS_A_NODE:
            return cv2.resize(self._slide.read(box), None, fx=PIXELS_A_NODE, fy=PIXELS_A_NODE)
        picture = self._slide.read(box, self.spacing / PIXELS_A_NODE)
        below, right = np.multiply(nodes.shape, PIXELS_A_NODE) - picture.shape[:2]
        return cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_REPLICATE)
