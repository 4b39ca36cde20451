"""Masks over a slide."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc.bitmaps import labelled
from stainqc.errors import UnknownScale
from stainqc.geometry import Box, Region
from stainqc.resizing import resize


@dataclass(frozen=True, eq=False)
class Mask:
    """An 8-bit picture of the scanned bounds at any resolution, set above 127.

    `&`, `|`, `-` and `~` combine masks, at the finer resolution of the two.
    """

    levels: NDArray[np.uint8]
    slide: Box
    mpp: float | None
    """The slide's scale, not this picture's."""

    @classmethod
    def of(cls, values: np.ndarray, slide: Box, mpp: float | None) -> "Mask":
        if values.ndim != 2 or not values.size:
            raise ValueError(f"A mask is a two-dimensional array, not one of {values.shape}.")
        if values.dtype == bool:
            values = values * np.uint8(255)
        elif values.dtype != np.uint8:
            values = np.rint(np.clip(values, 0, 1) * 255).astype(np.uint8)
        return cls(np.ascontiguousarray(values), slide, mpp)

    @cached_property
    def pixels(self) -> NDArray[np.bool_]:
        return self.levels > 127

    @property
    def shape(self) -> tuple[int, int]:
        return self.levels.shape[0], self.levels.shape[1]

    @property
    def downsample(self) -> float:
        """Full-resolution pixels along one pixel of the mask."""
        return math.sqrt(self.slide.width * self.slide.height / self.levels.size)

    @property
    def share(self) -> float:
        """The part of the scanned area that is set."""
        return np.count_nonzero(self.pixels) / self.levels.size

    @property
    def area_mm2(self) -> float:
        if self.mpp is None:
            raise UnknownScale
        return self.share * self.slide.width * self.slide.height * (self.mpp / 1000) ** 2

    def share_of(self, whole: "Mask") -> float:
        """The part of `whole` that this mask covers; 0 if `whole` is empty."""
        if not self.levels.any():
            return 0.0
        total = whole.resized(max(self.shape, whole.shape, key=math.prod)).share
        return (self & whole).share / total if total else 0.0

    def resized(self, shape: tuple[int, ...]) -> "Mask":
        """The mask at the size of an array of this shape."""
        if shape[:2] == self.shape:
            return self
        return replace(self, levels=resize(self.levels, (shape[0], shape[1])))

    def grown(self, pixels: float) -> "Mask":
        """Dilated by a distance in full-resolution pixels, or eroded by a negative one."""
        radius = math.ceil(abs(pixels) / self.downsample)
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
        return replace(self, levels=(cv2.dilate if pixels > 0 else cv2.erode)(self.levels, disc))

    def crop(self, box: Box, shape: tuple[int, ...]) -> NDArray[np.uint8]:
        """The levels under `box`, interpolated to `shape`. Neighbouring crops join exactly."""
        across, down = self.shape[1] / self.slide.width, self.shape[0] / self.slide.height
        step_x, step_y = across * box.width / shape[1], down * box.height / shape[0]
        to_mask = np.array(
            [
                [step_x, 0, box.x * across + (step_x - 1) / 2],
                [0, step_y, box.y * down + (step_y - 1) / 2],
            ]
        )
        return cv2.warpAffine(
            self.levels,
            to_mask,
            (shape[1], shape[0]),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )

    def touches(self, box: Box) -> bool:
        across, down = self.shape[1] / self.slide.width, self.shape[0] / self.slide.height
        box &= self.slide
        rows = slice(int(box.y * down), math.ceil(box.bottom * down))
        columns = slice(int(box.x * across), math.ceil(box.right * across))
        return bool(box and self.pixels[rows, columns].any())

    def regions(self, most: int = 20) -> list[Region]:
        """The connected pieces, largest first."""
        if not self:
            return []
        _, stats = labelled(self.pixels)
        pieces = stats[1:][np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:most]]
        across, down = self.slide.width / self.shape[1], self.slide.height / self.shape[0]
        boxes = np.rint(pieces[:, :4] * (across, down, across, down)).astype(int)
        return [Region.of(Box(*box) & self.slide, self.slide) for box in boxes.tolist()]

    def __bool__(self) -> bool:
        return bool(self.levels.max() > 127)

    def __invert__(self) -> "Mask":
        return replace(self, levels=255 - self.levels)

    def __and__(self, other: "Mask") -> "Mask":
        return self._combined(other, np.minimum)

    def __or__(self, other: "Mask") -> "Mask":
        return self._combined(other, np.maximum)

    def __sub__(self, other: "Mask") -> "Mask":
        return self & ~other

    def _combined(self, other: "Mask", combine: np.ufunc) -> "Mask":
        shape = max(self.shape, other.shape, key=math.prod)
        return replace(
            self, levels=combine(self.resized(shape).levels, other.resized(shape).levels)
        )
