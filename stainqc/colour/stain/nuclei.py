"""Finds nuclei by shape and darkness, so that a slide's colours need not be known first."""

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc.geometry import Pixels

from ..density import optical_density

_RADIUS_UM = 3.0
# In pixels. Where a nucleus is smaller than this, clusters of them are found instead.
_SMALLEST_RADIUS = 1.5
_USUAL_MPP = 0.5
_NUCLEAR_SHARE = 0.15
_DENSITIES = optical_density(np.arange(256), 255)


def nucleus_score(pixels: Pixels, mpp: float | None) -> NDArray[np.float32]:
    """High on blobs the size of a nucleus that absorb red light, which eosin hardly does."""
    radius = max(_RADIUS_UM / (mpp or _USUAL_MPP), _SMALLEST_RADIUS)
    red = cv2.LUT(cv2.extractChannel(pixels, 0), _DENSITIES)
    inside = cv2.GaussianBlur(red, (0, 0), radius / 3)
    around = cv2.blur(inside, (2 * round(2 * radius) + 1,) * 2)
    return inside - 0.5 * around


def nuclei_among(scores: np.ndarray) -> NDArray[np.bool_]:
    """The best by rank, which no scanner's tone curve changes."""
    return scores >= np.quantile(scores, 1 - _NUCLEAR_SHARE)
