"""Resampling of pictures and masks."""

import cv2
import numpy as np


def resize(pixels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Averages when shrinking and interpolates when enlarging."""
    height, width = shape
    # OpenCV halves far faster than it averages by any other factor.
    while all(
        have >= 2 * want and have % 2 == 0
        for have, want in zip(pixels.shape[:2], shape, strict=True)
    ):
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if pixels.shape[:2] == (height, width):
        return pixels
    method = cv2.INTER_AREA if width < pixels.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(pixels, (width, height), interpolation=method)
