"""The overview as the detectors share it: optical densities, and what surrounds each pixel."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc import Pixels, Scan, resize
from stainqc.colour import find_glass, optical_density

Bitmap: TypeAlias = NDArray[np.bool_]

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
# Past this radius a distance transform is quicker than a disc.
_MAX_DISC = 8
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

    def density_of(self, pixels: Pixels) -> NDArray[np.float32]:
        return np.asarray(cv2.LUT(pixels, self._densities), np.float32)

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
    def density(self) -> NDArray[np.float32]:
        return self.density_of(self.pixels)

    @cached_property
    def surroundings(self) -> NDArray[np.float32]:
        """The density that each pixel would have without any narrow thing that lies on it."""
        shrink = max(self.length(_SURROUNDINGS_UM) / _MEDIAN_SIDE, 1)
        height, width = (max(round(side / shrink), 1) for side in self.shape)
        reach = min(self.length(_SURROUNDINGS_UM), _MEDIAN_SIDE) // 2
        # The filter would repeat the outermost pixels, and so keep a line along the frame.
        coarse = cv2.copyMakeBorder(
            resize(self.pixels, (height, width)), reach, reach, reach, reach, cv2.BORDER_REFLECT
        )
        median = cv2.medianBlur(coarse, 2 * reach + 1)[reach:, reach:][:height, :width]
        return self.density_of(resize(median, self.shape))

    @cached_property
    def shade(self) -> NDArray[np.float32]:
        """How much darker than its surroundings a pixel is, if it is so in all colours alike.

        Air, glass edges and dirt take all colours. Every dye spares one.
        """
        red, green, blue = cv2.split(self.density - self.surroundings)
        least, most = cv2.min(cv2.min(red, green), blue), cv2.max(cv2.max(red, green), blue)
        return np.asarray(least * ((least > _PIXEL_GREYNESS * most) & ~self.near_ink), np.float32)


@dataclass(frozen=True)
class Piece:
    """A connected part of a bitmap, cut out with a margin."""

    window: tuple[slice, slice]
    inside: Bitmap

    def of(self, values: np.ndarray, where: Bitmap | None = None) -> np.ndarray:
        """The values under the piece, or under another part of its window."""
        return values[self.window][self.inside if where is None else where]

    def rim(self, nearest: int, farthest: int) -> Bitmap:
        return dilated(self.inside, farthest) & ~dilated(self.inside, nearest)


def pieces(bitmap: Bitmap, min_length: float, margin: int = 0) -> Iterator[Piece]:
    """Those whose bounding box has a diagonal of at least `min_length`."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(bitmap.view(np.uint8))
    for label in np.flatnonzero(np.hypot(stats[1:, 2], stats[1:, 3]) >= min_length) + 1:
        x, y, width, height, _ = stats[label]
        window = np.s_[
            max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin
        ]
        yield Piece(window, labels[window] == label)


def is_grey(density: np.ndarray) -> bool:
    return bool(density.min() >= _GREYNESS * density.max())


def dilated(bitmap: Bitmap, radius: int) -> Bitmap:
    if not radius or not bitmap.any():
        return bitmap
    if radius > _MAX_DISC:
        return cv2.distanceTransform((~bitmap).view(np.uint8), cv2.DIST_L2, 3) <= radius
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
    return cv2.dilate(bitmap.view(np.uint8), disc).view(bool)


def opened(bitmap: Bitmap, radius: int) -> Bitmap:
    """Without the parts that a disc of this radius does not fit in."""
    return dilated(~dilated(~bitmap, radius), radius)


def closed(bitmap: Bitmap, radius: int) -> Bitmap:
    return ~opened(~bitmap, radius)
