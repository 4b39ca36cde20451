"""Where ink lets nothing through that could be restored."""

import cv2
import numpy as np

from stainqc.bitmaps import Bitmap, labelled, opened

from ..overview import OverviewMaps

# With its brightest channel below this level, the tissue's detail is lost in noise and JPEG.
_DARKEST_RESTORABLE = 26
# Where the network is less sure than this, cells still show and can be restored.
_SURE_LEVEL = 191
# Paint hides tissue all along its stroke. In a stroke with less than this share hidden, a blank
# place brighter than the level is only glass seen through ink.
_PAINTED_SHARE, _BRIGHT = 0.2, 64
# A dark spot narrower than this is a cluster of nuclei under ordinary ink.
_NUCLEI_UM = 50


def opaque_places(maps: OverviewMaps, ink: Bitmap) -> Bitmap:
    """Where the ink is too dark to see through or lies on like paint."""
    smooth = cv2.blur(maps.picture, (3, 3))
    hidden = maps.levels["opaque"] > _SURE_LEVEL
    if (bright := hidden & (cv2.cvtColor(smooth, cv2.COLOR_RGB2GRAY) > _BRIGHT)).any():
        labels, stats = labelled(ink)
        counts = np.bincount(labels[hidden], minlength=len(stats))
        hidden[bright] = (counts > _PAINTED_SHARE * stats[:, cv2.CC_STAT_AREA])[labels[bright]]
    hidden |= cv2.inRange(smooth, (0, 0, 0), (_DARKEST_RESTORABLE - 1,) * 3) > 0
    radius = max(round(_NUCLEI_UM / maps.mpp) // 2, 1)
    return opened(cv2.medianBlur(hidden.view(np.uint8), 2 * radius + 1).view(bool), radius)
