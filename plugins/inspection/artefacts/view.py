"""The overview as the detectors share it: with its masks and optical densities."""

import math
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc import Pixels, Scan, resize
from stainqc.bitmaps import Bitmap, dilated
from stainqc.colour import find_glass, optical_density

# Something is grey if it takes this much of each colour, for the one that it takes most of.
_GREYNESS = 0.72

# HistoQC describes a slide at this scale.
_FINEST_MPP = 8.0
_MAX_PIXELS = 4_000_000
# A pen stroke fades out over this distance beyond its mask.
_INK_FRINGE_UM = 60.0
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

    @cached_property
    def near_ink(self) -> Bitmap:
        return self.grown(self.ink, _INK_FRINGE_UM)

    @cached_property
    def grey(self) -> Pixels:
        return np.asarray(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY), np.uint8)

    @cached_property
    def total_density(self) -> NDArray[np.float32]:
        red, green, blue = map(cv2.LUT, cv2.split(self.pixels), cv2.split(self._densities))
        return red + green + blue


def is_grey(density: np.ndarray) -> bool:
    return bool(density.min() >= _GREYNESS * density.max())
