"""The overview as the detectors share it: optical densities, and what surrounds each pixel."""

import math
from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc import Pixels, Scan, resize
from stainqc.bitmaps import Bitmap, dilated
from stainqc.colour import find_glass, optical_density

from .pieces import pieces

# Something is grey if it takes this much of each colour, for the one that it takes most of.
# Single pixels are noisier than the mean of many.
_GREYNESS, _PIXEL_GREYNESS = 0.72, 0.6

# Any finer, and single cells would pass for dust and folds.
_FINEST_MPP = 8.0
_MAX_PIXELS = 4_000_000
# Twice the widest fold or rim, so that a median over it ignores them.
_SURROUNDINGS_UM = 1500.0
_MEDIAN_SIDE = 25
# A pen stroke fades out over this distance beyond its mask.
_INK_FRINGE_UM = 60.0
_NIB_UM = 350.0
_GLASS_SAMPLE = 20_000


class View:
    """Sizes are given in µm. Where the scale is unknown, the slide's nominal one stands in."""

    def __init__(self, scan: Scan) -> None:
        overview, slide = scan.overview(), scan.slide
        height, width = overview.shape[:2]
        mpp = slide.nominal_mpp * slide.width / width
        shrink = max(_FINEST_MPP / mpp, math.sqrt(height * width / _MAX_PIXELS), 1)
        self.shape = (max(round(height / shrink), 1), max(round(width / shrink), 1))
        self.mpp = mpp * shrink
        self.pixels: Pixels = resize(overview, self.shape)
        self.tissue, self.ink, self.unscanned = (
            mask.resized(self.shape).pixels
            for mask in (scan.masks["tissue"], scan.masks["ink"], slide.unscanned())
        )
        # A prime step does not fall in with the picture's width.
        step = 1 if self.tissue.size < _GLASS_SAMPLE else 37
        colours = self.pixels.reshape(-1, 3)[::step][~self.unscanned.ravel()[::step]]
        self.glass = find_glass(colours.astype(np.float32))
        self._densities = optical_density(np.arange(256)[:, None, None], self.glass)

    def length(self, microns: float) -> int:
        """In pixels, and at least one."""
        return max(round(microns / self.mpp), 1)

    def grown(self, bitmap: Bitmap, microns: float) -> Bitmap:
        return dilated(bitmap, self.length(microns))

    def density_of(self, colours: Pixels) -> NDArray[np.float32]:
        """By channel, for colours in an array of any shape. The whole view's would be large."""
        return cv2.LUT(colours.reshape(1, -1, 3), self._densities).reshape(colours.shape)

    def summed_density(self, pixels: Pixels) -> NDArray[np.float32]:
        red, green, blue = self._planes(pixels)
        return red + green + blue

    @cached_property
    def near_ink(self) -> Bitmap:
        """Around pen strokes. A lone speck of `ink`, smaller than any nib, may be dust."""
        strokes = self.ink.copy()
        for piece in pieces(self.grown(self.ink, _INK_FRINGE_UM), 0, margin=1):
            inside = piece.inside
            whole = not (inside[[0, -1]].any() or inside[:, [0, -1]].any())
            if whole and max(inside.shape) < self.length(_NIB_UM + 2 * _INK_FRINGE_UM):
                strokes[piece.window] &= ~inside
        return self.grown(strokes, _INK_FRINGE_UM)

    @cached_property
    def grey(self) -> Pixels:
        return np.asarray(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY), np.uint8)

    @cached_property
    def total_density(self) -> NDArray[np.float32]:
        return self.summed_density(self.pixels)

    @cached_property
    def surroundings(self) -> Pixels:
        """The colour that each pixel would have without any narrow thing that lies on it."""
        shrink = max(self.length(_SURROUNDINGS_UM) / _MEDIAN_SIDE, 1)
        height, width = (max(round(side / shrink), 1) for side in self.shape)
        reach = min(self.length(_SURROUNDINGS_UM), _MEDIAN_SIDE) // 2
        # The filter would repeat the outermost pixels, and so keep a line along the frame.
        coarse = cv2.copyMakeBorder(
            resize(self.pixels, (height, width)), reach, reach, reach, reach, cv2.BORDER_REFLECT
        )
        median = cv2.medianBlur(coarse, 2 * reach + 1)[reach:, reach:][:height, :width]
        return resize(median, self.shape)

    @cached_property
    def shade(self) -> NDArray[np.float32]:
        """How much darker than its surroundings a pixel is, if it is so in all colours alike.

        Air, glass edges and dirt take all colours. Every dye spares one.
        """
        red, green, blue = map(
            cv2.subtract, self._planes(self.pixels), self._planes(self.surroundings)
        )
        least, most = cv2.min(cv2.min(red, green), blue), cv2.max(cv2.max(red, green), blue)
        return least * ((least > _PIXEL_GREYNESS * most) & ~self.near_ink)

    def _planes(self, pixels: Pixels) -> Iterator[NDArray[np.float32]]:
        return map(cv2.LUT, cv2.split(pixels), cv2.split(self._densities))


def is_grey(density: np.ndarray) -> bool:
    return bool(density.min() >= _GREYNESS * density.max())
