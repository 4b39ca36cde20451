"""Where the restorer may change pixels, and where the slide is known to be clean."""

import cv2
import numpy as np

from stainqc import Mask, Scan

# Ink fades out over about 0.1 mm beyond any mask. The correction fades out after it.
_FRINGE_UM, _FADE_UM = 80.0, 40.0
# In a thumbnail, JPEG smears a stroke's colour further than that.
_LEAST_FRINGE_PIXELS = 5


def reach(scan: Scan) -> Mask:
    """Levels from 255, on ink and its fringe, down to 0."""
    outside = _beyond_fringe(scan) * _FRINGE_UM / _FADE_UM
    return scan.mask(1 - outside)


def clean(scan: Scan, fringes: float = 1.0) -> Mask:
    """What is further from ink than this many widths of its fringe, and is not in doubt."""
    return scan.mask(_beyond_fringe(scan) + 1 > fringes) - scan.masks["suspect"]


def _beyond_fringe(scan: Scan) -> np.ndarray:
    """The distance from the fringe's outer edge, in widths of the fringe."""
    ink = scan.masks["ink"]
    fringe = max(_FRINGE_UM / scan.slide.nominal_mpp, _LEAST_FRINGE_PIXELS) / ink.downsample
    distance = cv2.distanceTransform((~ink.pixels).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return distance / np.float32(max(fringe, 1)) - 1
