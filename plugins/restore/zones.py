"""Where the restorer may change pixels, and where the slide is known to be clean."""

import cv2
import numpy as np

from stainqc import Mask, Scan, resize

# Ink fades out over about 0.1 mm beyond any mask, and so does the correction.
_FRINGE_UM = 100.0
# In a thumbnail, JPEG smears a stroke's colour further than that.
_LEAST_FRINGE_PIXELS = 6
# The zones are drawn with about this many pixels across the fringe.
_STEPS = 6


def fringe(scan: Scan) -> float:
    """Its width in pixels."""
    return max(_FRINGE_UM / scan.slide.nominal_mpp, _LEAST_FRINGE_PIXELS)


def reach(scan: Scan) -> Mask:
    """Levels from 255, on ink and most of its fringe, down to 0."""
    return scan.mask(cv2.blur(_around_ink(scan, 1.0).levels, (3, 3)))


def clean(scan: Scan, fringes: float = 1.0) -> Mask:
    """What is further from ink than this many widths of its fringe, and is not in doubt."""
    return ~(_around_ink(scan, fringes) | scan.masks["suspect"])


def _around_ink(scan: Scan, fringes: float) -> Mask:
    ink = scan.masks["ink"]
    coarser = max(int(fringe(scan) / _STEPS / ink.downsample), 1)
    height, width = (max(side // coarser, 1) for side in ink.shape)
    coarse = scan.mask(resize(ink.pixels * np.uint8(255), (height, width)) > 0)
    return coarse.grown(
        max(round(fringes * fringe(scan) / coarse.downsample) - 0.5, 0.5) * coarse.downsample
    )
