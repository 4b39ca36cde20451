"""From stained pixels to pieces of tissue, by physical size."""

import cv2
import numpy as np
from numpy.typing import NDArray

Bitmap = NDArray[np.bool_]


def close_gaps(stained: Bitmap, width: float) -> Bitmap:
    """Fills every gap that a disc `width` pixels across does not fit in."""
    radius = width / 2
    room = _distance_to(stained) > radius + 0.5
    return stained | (_distance_to(room) > radius + 0.5)


def without_debris(tissue: Bitmap, least_pixels: float) -> Bitmap:
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(tissue.view(np.uint8))
    kept = stats[:, cv2.CC_STAT_AREA] >= least_pixels
    kept[0] = False
    return kept[pieces]


def along_the_edge(tissue: Bitmap) -> Bitmap:
    """The tissue in the outermost pixels of the scan."""
    edge = tissue.copy()
    edge[1:-1, 1:-1] = False
    return edge


def sides_reached(tissue: Bitmap) -> int:
    """How many sides of the scan have tissue along at least a quarter of their length."""
    sides = tissue[0], tissue[-1], tissue[:, 0], tissue[:, -1]
    return sum(bool(side.mean() >= 0.25) for side in sides)


def _distance_to(target: Bitmap) -> NDArray[np.float32]:
    return np.asarray(cv2.distanceTransform((~target).view(np.uint8), cv2.DIST_L2, 5), np.float32)
