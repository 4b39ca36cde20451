"""The faint streaks and wipes of pen on the glass beside a stroke, which the network misses."""

import cv2
import numpy as np

from stainqc import Pixels
from stainqc.bitmaps import Bitmap, dilated, distance_to, large_pieces, opened, pieces_meeting
from stainqc.colour import GLASS_NOISE, glass_colour

# A median over this width takes out single cells.
_CELLS_UM = 60
# Every stroke has a halo this wide, and no smear runs on beyond the second distance.
_HALO_UM, _FURTHEST_UM = 80, 1200
# Smaller pieces of tissue are cells or clusters that lie loose on the glass.
_SECTION_UM2 = 20_000


def smears_beside(picture: Pixels, mpp: float, ink: Bitmap, tissue: Bitmap) -> Bitmap:
    """A tint that reaches a section, or runs far from the ink, may be specimen and is left out."""
    smooth = cv2.medianBlur(picture, 2 * max(round(_CELLS_UM / mpp / 2), 1) + 1)
    darkest_glass = np.floor(glass_colour(picture)) - GLASS_NOISE
    tinted = cv2.inRange(smooth, darkest_glass, np.full(3, 255, np.float32)) == 0
    away, halo = distance_to(ink), round(_HALO_UM / mpp)
    beyond = pieces_meeting(opened(tinted & (away > halo), 1), away <= halo + 2)
    if not beyond.any():
        return beyond
    sections = dilated(large_pieces(tissue, _SECTION_UM2 / mpp**2), halo)
    beyond &= ~pieces_meeting(beyond, sections | (away > _FURTHEST_UM / mpp))
    return dilated(beyond, halo + 1) & tinted & ~tissue & ~sections
