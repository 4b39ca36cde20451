"""Follows strokes into their dry and rubbed parts, which are as grainy as tissue."""

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc import Pixels

from .traits import DENSITY, Bitmap

# A hue is the pen's if its share of the strokes is this many times its share of clean tissue.
_PEN_ODDS = 15
_HUE_STEPS = 24
# With less optical density than this in all channels together, a pixel has no reliable hue.
_PALEST = 0.7
# Deep in a section blood can have the pen's hue, so there the network must see some ink too.
_DEEP_MM, _DEEP_SHARE, _SOME_INK = 1.5, 0.95, 0.3
_NO_INK = 0.02


def pen_hued(
    picture: Pixels, likelihood: NDArray[np.float32], tissue: Bitmap, pen: Bitmap, pixel_mm: float
) -> Bitmap:
    """The places with a hue that only the pen has on this slide, and the gaps between them."""
    red, green, blue = cv2.split(cv2.LUT(picture, DENSITY.clip(0)))
    total = red + green + blue
    coloured = total > _PALEST
    step = total[coloured] / (_HUE_STEPS - 1)
    hues = (red[coloured] / step).astype(int) * _HUE_STEPS + (blue[coloured] / step).astype(int)
    core = cv2.erode(pen.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    in_pen, in_tissue = (
        np.bincount(hues[where[coloured]], minlength=_HUE_STEPS**2)
        for where in (core, tissue & (likelihood < _NO_INK))
    )
    alike = np.zeros_like(pen)
    odds = in_pen / (in_pen.sum() + 1) / ((in_tissue + 1) / (in_tissue.sum() + 1))
    alike[coloured] = (odds > _PEN_ODDS)[hues]
    side = round(_DEEP_MM / pixel_mm) | 1
    deep = cv2.blur(tissue * np.uint8(255), (side, side)) > 255 * _DEEP_SHARE
    alike &= ~deep | (likelihood > _SOME_INK)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
    return cv2.morphologyEx(alike.view(np.uint8), cv2.MORPH_CLOSE, disc) > 0


def with_smears(pen: Bitmap, hued: Bitmap) -> Bitmap:
    """The pen, and whatever of its hue joins it."""
    count, pieces = cv2.connectedComponents((pen | hued).view(np.uint8))
    return (np.bincount(pieces[pen], minlength=count) > 0)[pieces]
