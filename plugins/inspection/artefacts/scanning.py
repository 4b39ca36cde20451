"""The faults that a scanner makes: missing tiles and stripes."""

from dataclasses import dataclass

import numpy as np

from stainqc.bitmaps import Bitmap

from .holes import find_holes
from .stripes import Stripes, find_stripes
from .view import View

# A seam that changes brightness by less than this is left in the usable tissue.
_STRIPE_DEVIATION = 0.05


@dataclass(frozen=True)
class ScanningFaults:
    missing: Bitmap
    striped: Bitmap
    stripes: Stripes


def scanning_faults(view: View, bubbles: Bitmap) -> ScanningFaults:
    missing = find_holes(view)
    stripes = find_stripes(view, bubbles | missing)
    striped = np.zeros(view.shape, bool)
    if stripes.contrast > _STRIPE_DEVIATION:
        striped |= np.abs(stripes.deviation) > _STRIPE_DEVIATION
    return ScanningFaults(missing, striped, stripes)
