"""Pieces that are faint or lie by a pen stroke, which may be smudges on the coverslip."""

import cv2
import numpy as np

from stainqc.bitmaps import Bitmap, dilated

from ..marks import Marks
from ..networks.close_look import CloseLook
from ..networks.overview import OverviewMaps

# A piece is faint if on average it is not this many levels darker than the glass.
_FAINT = 12
# Rubbed ink lies within this distance of its stroke, and this share of such a piece does.
_BY_PEN_UM, _BY_PEN_SHARE = 300.0, 0.5
_MOST_TILES, _PIXELS_A_TILE, _REFUTED = 24, 500, 0.5


def darkness(maps: OverviewMaps, tissue: Bitmap) -> np.ndarray:
    """How many levels darker than the glass each pixel is, in the colour that it lacks most."""
    red, green, blue = cv2.split(maps.picture)
    darkest = cv2.min(cv2.min(red, green), blue)
    around = darkest[::4, ::4][~tissue[::4, ::4]]
    return cv2.subtract(int(np.percentile(around, 75) if around.size else darkest.max()), darkest)


def without_smudges(
    tissue: Bitmap, depth: np.ndarray, pen: Bitmap, mpp: float, look: CloseLook
) -> Bitmap:
    """Without those in which a closer look finds no tissue. `depth` is the darkness."""
    pieces = Marks(tissue)
    doubtful = pieces.mean(depth) < _FAINT
    if pen.any():
        doubtful |= pieces.mean(dilated(pen, round(_BY_PEN_UM / mpp))) > _BY_PEN_SHARE
        # Tissue is best seen where no pen lies on it.
        depth = np.where(pen, -depth.astype(np.int16), depth)
    deserved = np.sqrt(pieces.area / _PIXELS_A_TILE) * doubtful
    refuted = look.of(pieces, deserved, depth, _MOST_TILES)["tissue"] < _REFUTED
    return pieces.pixels_of(~refuted) if refuted.any() else tissue
