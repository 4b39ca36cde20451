"""Shape operations on arrays of booleans, such as `Mask.pixels`. Sizes are in pixels."""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Bitmap: TypeAlias = NDArray[np.bool_]

# Past this radius a distance transform is quicker than a disc.
_MAX_DISC = 8


def distance_to(bitmap: Bitmap) -> NDArray[np.float32]:
    """How far each pixel is from the nearest that is set, to within 2%."""
    return np.asarray(cv2.distanceTransform((~bitmap).view(np.uint8), cv2.DIST_L2, 5), np.float32)


def dilated(bitmap: Bitmap, radius: int) -> Bitmap:
    if not radius or not bitmap.any():
        return bitmap
    if radius > _MAX_DISC:
        return distance_to(bitmap) <= radius
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
    return cv2.dilate(bitmap.view(np.uint8), disc).view(bool)


def eroded(bitmap: Bitmap, radius: int) -> Bitmap:
    """The picture's edge wears nothing away."""
    return ~dilated(~bitmap, radius)


def opened(bitmap: Bitmap, radius: int) -> Bitmap:
    """Without the parts that a disc of this radius does not fit in."""
    return dilated(eroded(bitmap, radius), radius)


def closed(bitmap: Bitmap, radius: int) -> Bitmap:
    """With every gap filled that a disc of this radius does not fit in."""
    return eroded(dilated(bitmap, radius), radius)


def filled(bitmap: Bitmap) -> Bitmap:
    """Without holes."""
    edges, _ = cv2.findContours(bitmap.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros(bitmap.shape, np.uint8), edges, -1, 1, cv2.FILLED).view(bool)


def labelled(bitmap: Bitmap, connectivity: int = 8) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's piece, with 0 for none; and each piece's left, top, width, height and area.

    It measures runs along rows: OpenCV's own statistics take five times as long as its labels.
    """
    count, labels = cv2.connectedComponents(bitmap.view(np.uint8), connectivity=connectivity)
    steps = np.flatnonzero(np.diff(bitmap, axis=1, prepend=False, append=False))
    rows, lefts = np.divmod(steps[::2], bitmap.shape[1] + 1)
    lengths, numbers = steps[1::2] - steps[::2], labels[rows, lefts]
    starts, stops = np.full((2, count), bitmap.size), np.zeros((2, count), np.int64)
    for axis, (first, last) in enumerate([(lefts, lefts + lengths), (rows, rows + 1)]):
        np.minimum.at(starts[axis], numbers, first)
        np.maximum.at(stops[axis], numbers, last)
    areas = np.bincount(numbers, lengths, count).astype(np.int64)
    starts[:, 0], stops[:, 0], areas[0] = 0, bitmap.shape[::-1], bitmap.size - areas.sum()
    return labels, np.vstack([starts, stops - starts, areas]).T


def large_pieces(bitmap: Bitmap, least_area: float) -> Bitmap:
    labels, stats = labelled(bitmap)
    return (stats[:, cv2.CC_STAT_AREA] >= least_area)[labels] & bitmap


def pieces_meeting(bitmap: Bitmap, seeds: Bitmap) -> Bitmap:
    count, labels = cv2.connectedComponents(bitmap.view(np.uint8))
    return (np.bincount(labels[seeds], minlength=count) > 0)[labels] & bitmap
