"""Where ink lets nothing through that could be restored."""

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc import Pixels

from .traits import Bitmap, Traits

# With its brightest channel below this level, the tissue's detail is lost in noise and JPEG.
_DARKEST_RESTORABLE = 26
# A dark spot narrower than this is a cluster of nuclei under ordinary ink.
_NUCLEI_UM = 50
# Flare can lift thick black up to the first level. Close up, tissue that shows at all has more
# detail than the second: 1 to 5 levels under ink that passes a fifth of the light.
_DIM, _LEAST_DETAIL_LEVELS = 64, 0.6
_CLOSE_UP_MPP, _DETAIL_UM = 4.0, 6.0
# What little seems to show in a mark that is a third blank is the ink's own grain.
_BLANK_SHARE = 1 / 3


def opaque_ink(picture: Pixels, likelihood: NDArray[np.float32], ink: Bitmap, mpp: float) -> Bitmap:
    """Where ink, if there is any, is too dark to see through or lies on like paint."""
    red, green, blue = cv2.split(cv2.blur(picture, (3, 3)))
    brightest = np.maximum(np.maximum(red, green), blue)
    hidden = (brightest < _DARKEST_RESTORABLE) | (likelihood > 0.5)
    width = max(round(_NUCLEI_UM / mpp), 3) | 1
    if mpp <= _CLOSE_UP_MPP and ink.any():
        blank = (brightest < _DIM) & (_detail(picture, mpp, width) < _LEAST_DETAIL_LEVELS)
        marks = Traits(picture, ink)
        hidden |= blank | marks.pixels_of(marks.mean(blank) > _BLANK_SHARE)
    smooth = cv2.medianBlur(hidden.view(np.uint8), width)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    return cv2.morphologyEx(smooth, cv2.MORPH_OPEN, disc) > 0


def _detail(picture: Pixels, mpp: float, width: int) -> NDArray[np.float32]:
    grey = cv2.GaussianBlur(picture.mean(2, dtype=np.float32), (0, 0), 0.7)
    coarse = cv2.GaussianBlur(grey, (0, 0), _DETAIL_UM / max(mpp, 1))
    return cv2.blur(cv2.absdiff(grey, coarse), (width, width))
