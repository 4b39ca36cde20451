"""A plain nucleus detector with fixed thresholds, standing in for a lab's image analysis."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc import Pixels
from stainqc.colour import Dyes, optical_density

COARSEST_MPP = 2.0
"""Coarser than this, a nucleus is too few pixels to count."""

_BLOB_UM = 1.5
_NEAR_UM = 3.0
# A nucleus is this share of white darker than its surroundings, with this much haematoxylin.
_LEAST_CONTRAST = 0.035
_LEAST_HAEMATOXYLIN = 0.12
# A faint blob that noise lifts over the threshold is not an invention; one made from this is.
_NO_BLOB = _LEAST_CONTRAST / 3

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Nuclei:
    centres: Flags
    contrast: NDArray[np.float32]
    near: NDArray[np.uint8]
    """The disc within which two centres are the same nucleus."""

    @classmethod
    def find(cls, pixels: Pixels, mpp: float) -> Self:
        sigma = _BLOB_UM / mpp
        smooth = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), sigma)
        # Haematoxylin hardly absorbs blue.
        light = (smooth[..., 0] + smooth[..., 1]) / 510
        contrast = (cv2.GaussianBlur(light, (0, 0), 2 * sigma) - light).astype(np.float32)
        near = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(_NEAR_UM / mpp) + 1,) * 2)
        centres = (contrast >= cv2.dilate(contrast, near)) & (contrast > _LEAST_CONTRAST)
        dyes = Dyes.typical().amounts(optical_density(smooth[centres]))
        centres[centres] = dyes[:, 0] > _LEAST_HAEMATOXYLIN
        return cls(centres, contrast, np.asarray(near, np.uint8))

    def also_in(self, other: Self) -> Flags:
        return self.centres & (cv2.dilate(other.centres.view(np.uint8), self.near) > 0)

    def absent_from(self, twin: Self) -> Flags:
        """The centres near which the twin has no dark blob at all."""
        return self.centres & (cv2.dilate(twin.contrast, self.near) < _NO_BLOB)
