"""Where ink lets nothing through that could be restored."""

import cv2
import numpy as np

from stainqc import OverviewMaps
from stainqc.bitmaps import Bitmap, opened

# With its brightest channel below this level, the tissue's detail is lost in noise and JPEG.
_DARKEST_RESTORABLE = 26
# A dark spot narrower than this is a cluster of nuclei under ordinary ink.
_NUCLEI_UM = 50


def opaque_places(maps: OverviewMaps) -> Bitmap:
    """Where ink, if there is any, is too dark to see through or lies on like paint."""
    dark = cv2.inRange(cv2.blur(maps.picture, (3, 3)), (0, 0, 0), (_DARKEST_RESTORABLE - 1,) * 3)
    hidden = (dark > 0) | (maps.levels["opaque"] > 127)
    radius = max(round(_NUCLEI_UM / maps.mpp) // 2, 1)
    return opened(cv2.medianBlur(hidden.view(np.uint8), 2 * radius + 1).view(bool), radius)
