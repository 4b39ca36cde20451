"""Sorts the marks that the network finds into pen and doubtful ones."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc import Pixels

Bitmap = NDArray[np.bool_]

# A mark is pen if the network is at least this sure of it on average. Clear strokes score 0.95.
_SURE = 0.85
# Smaller marks are dust.
_LEAST_PIXELS = 12
# The finest marker draws 0.3 mm. Coverslip edges, the rims of bubbles and margin dye are thinner.
_THINNEST_MM = 0.12
# A lesser mark this many pixels from a stroke is a dry or faint part of it.
_BESIDE = 6
# A pool of blood is rounder than this: its area over that of the widest disc inside it.
_STROKE_ELONGATION = 3.5
# With its brightest channel below this level, the tissue's detail is lost in noise and JPEG.
_DARKEST_RESTORABLE = 26
# A dark spot narrower than this is a cluster of nuclei under ordinary ink.
_NUCLEI_UM = 50


def sort_marks(
    picture: Pixels, likelihood: NDArray[np.float32], tissue: Bitmap, pixel_mm: float | None
) -> tuple[Bitmap, Bitmap]:
    """The pen, and the marks that may or may not be pen."""
    marked = likelihood > 0.5
    count, pieces, stats, _ = cv2.connectedComponentsWithStats(marked.view(np.uint8))
    if count == 1:
        return marked, marked
    labels, areas = pieces[marked], np.maximum(stats[:, cv2.CC_STAT_AREA], 1)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(labels, values[marked], count) / areas

    radii = np.zeros(count)
    np.maximum.at(
        radii, labels, cv2.distanceTransform(marked.view(np.uint8), cv2.DIST_L2, 3)[marked]
    )
    # The frame hides how wide and how long a mark is.
    cut = np.isin(np.arange(count), np.concatenate(list(_sides(pieces))))
    thin = ~cut & (2 * radii * pixel_mm < _THINNEST_MM) if pixel_mm else np.zeros(count, bool)
    red, green, blue = (mean(channel) for channel in np.moveaxis(picture, 2, 0))
    compact = areas < _STROKE_ELONGATION * np.pi * radii**2
    like_blood = (red > 1.4 * np.maximum(green, blue)) & (mean(tissue) > 0.97) & compact & ~cut

    sure = (mean(likelihood) >= _SURE) & ~thin & (areas >= _LEAST_PIXELS)
    strokes = (sure & ~like_blood)[pieces] & marked
    near = cv2.dilate(strokes.view(np.uint8), np.ones((2 * _BESIDE + 1,) * 2, np.uint8))
    pen = (mean(near) > 0) & (~like_blood | ~sure)
    doubtful = ~pen & ~thin & (areas >= _LEAST_PIXELS)
    return pen[pieces] & marked, doubtful[pieces] & marked


def opaque_ink(picture: Pixels, likelihood: NDArray[np.float32], mpp: float) -> Bitmap:
    """Where ink, if there is any, is too dark to see through or lies on like paint."""
    red, green, blue = cv2.split(cv2.blur(picture, (3, 3)))
    hidden = (np.maximum(np.maximum(red, green), blue) < _DARKEST_RESTORABLE) | (likelihood > 0.5)
    width = max(round(_NUCLEI_UM / mpp), 3) | 1
    smooth = cv2.medianBlur(hidden.view(np.uint8), width)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    return cv2.morphologyEx(smooth, cv2.MORPH_OPEN, disc) > 0


def _sides(picture: np.ndarray) -> Iterator[np.ndarray]:
    yield from (picture[0], picture[-1], picture[:, 0], picture[:, -1])
