"""Marks that must not be erased on the networks' word alone: margin dye, and pools of blood.

Both networks take solid dye for pen, and a thumbnail offers no closer look at blood.
"""

from functools import cached_property

import cv2
import numpy as np

from stainqc import Pixels
from stainqc.bitmaps import Bitmap, dilated, distance_to, opened
from stainqc.colour import USUAL_GLASS

from .marks import Marks

# The finest marker draws 0.3 mm. The rim that dye leaves on a section is less than half as wide.
_FINEST_PEN_MM, _HAIRLINE_MM = 0.3, 0.12
# Margin dye is ragged and grainy. Thin pen on a thumbnail is too, up to the second of each pair.
_RAGGED, _VERY_RAGGED = 0.3, 0.45
_GRAINY, _VERY_GRAINY = 0.1, 0.2
_CRUMB_SHARE = 0.05
# Even the broadest dye has more than this share of its pixels within this many of glass.
_COASTAL_SHARE, _COAST = 0.01, 6
# With no scale, any mark may be as narrow as dye unless it scores the first of these. One with the
# third share beside glass must score the second.
_CERTAIN, _BEYOND_DOUBT, _LINING_SHARE = 0.94, 0.97, 0.3
# A pool of blood is less elongated than this.
_STROKE_ELONGATION = 3.5
# In the red channel. Black ink that is darker still often has a red tinge.
_DARKEST_BLOOD = 110


def _is_red(*levels: np.ndarray) -> Bitmap:
    red, green, blue = (np.log((USUAL_GLASS + 1) / (level + 1.0)) for level in levels)
    return np.minimum(green, blue) > np.maximum(red + 0.35, 1.4 * red)


def red_beside_other_ink(picture: Pixels, marked: Bitmap) -> Bitmap:
    """The red parts of marks that are mostly another colour. They may be blood beside a stroke."""
    colours = cv2.blur(picture, (5, 5))[marked]
    red = np.zeros_like(marked)
    red[marked] = _is_red(*colours.T) & (colours[:, 0] > _DARKEST_BLOOD)
    if red.any():
        red = marked & dilated(opened(red, 2), 2)
        marks = Marks(marked)
        red &= marks.pixels_of(marks.mean(red) < 0.5)
    return red


class Shapes:
    """Each array has a value for each mark. Sizes are in pixels."""

    def __init__(self, picture: Pixels, marked: Bitmap, marks: Marks) -> None:
        self._picture, self._marks = picture, marks
        # A mark may go on beyond the frame, so the frame is not its edge.
        self.depth = np.minimum(distance_to(~marked), max(marked.shape))
        inside_frame = distance_to(np.pad(~marked, 1, constant_values=True))[1:-1, 1:-1]
        self.width = 2 * marks.greatest(inside_frame)
        self.half_hidden = 2 * marks.greatest(self.depth) > 1.3 * self.width
        """Whether the frame cuts it lengthwise, and so hides how wide it is."""
        frame = np.ones_like(marked)
        frame[1:-1, 1:-1] = False
        self._in_view = marks.greatest(frame) == 0
        disc = np.pi * np.maximum(self.width / 2, 1) ** 2
        self.is_spot = self._in_view & (marks.area < _STROKE_ELONGATION * disc)

    def like_blood(self, tissue: Bitmap) -> Bitmap:
        """A red mark that keeps inside the tissue, as blood, clot and red-brown pigment do."""
        reddish = _is_red(*(self._marks.mean(plane) for plane in cv2.split(self._picture)))
        return reddish & self._in_view & (self._marks.mean(tissue) > 0.97)

    def like_dye(self, tissue: Bitmap, score: np.ndarray, pixel_mm: float | None) -> Bitmap:
        """Dye lines a margin, and is sharp. Pen lies above the focal plane, and keeps its width."""
        coastal, area = self._marks.mean(dilated(~tissue, _COAST)), self._marks.area
        width_mm = self.width.clip(1) * (pixel_mm or np.inf)
        narrow = width_mm < _FINEST_PEN_MM
        if pixel_mm is None:
            narrow = score < np.where(coastal > _LINING_SHARE, _BEYOND_DOUBT, _CERTAIN)
        dye = narrow & (self._raggedness > _RAGGED) & (self._grain > _GRAINY)
        dye |= (self._raggedness > _VERY_RAGGED) & (self._grain > _VERY_GRAINY) & ~self.half_hidden
        # It sheds crumbs, which are too small to have a shape.
        crumbs = narrow & (self._grain > _GRAINY) | (area < _CRUMB_SHARE * area[dye].sum())
        inland = (coastal < _COASTAL_SHARE) & (score >= _CERTAIN) & (width_mm >= _HAIRLINE_MM)
        return (dye | dye.any() & crumbs) & ~inland

    @cached_property
    def _raggedness(self) -> np.ndarray:
        """How much its width varies along its middle, against the mean. A stroke's is about 0.2."""
        on_ridge = self.depth >= cv2.dilate(self.depth, np.ones((3, 3), np.uint8)) - 0.3
        mean, square = (
            self._marks.mean(values, on_ridge) for values in (self.depth, self.depth**2)
        )
        return np.sqrt(np.maximum(square - mean**2, 0)) / np.maximum(mean, 1)

    @cached_property
    def _grain(self) -> np.ndarray:
        """Fine contrast well inside it, as optical density in the red channel."""
        density = cv2.LUT(self._picture[..., 0], np.log(np.arange(256, dtype=np.float32) + 8))
        fine = cv2.GaussianBlur(density, (0, 0), 0.7, density)
        return self._marks.mean(
            cv2.absdiff(fine, cv2.GaussianBlur(fine, (0, 0), 2)), self.depth > 2.5
        )
