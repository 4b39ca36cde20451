"""Pixel arrays, boxes, and the regions that reasons point to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]
"""Height × width × 3, in sRGB."""

# Asking for 0.5 µm of a 0.503 µm scan means its own pixels, not a resampling by half a percent.
_SAME_SCALE = 0.02

_PLACES = (
    ("upper left", "top", "upper right"),
    ("left", "centre", "right"),
    ("lower left", "bottom", "lower right"),
)


@dataclass(frozen=True, slots=True)
class Box:
    """A rectangle. Unless stated otherwise: full-resolution pixels from the scanned bounds."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def between(cls, left: int, top: int, right: int, bottom: int) -> "Box":
        return cls(left, top, max(right - left, 0), max(bottom - top, 0))

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> "Box":
        edges = [(box.x, box.y, box.x + box.width, box.y + box.height) for box in boxes]
        lefts, tops, rights, bottoms = zip(*edges, strict=True)
        return cls.between(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def __bool__(self) -> bool:
        return bool(self.width > 0 and self.height > 0)  # they may be numpy's numbers

    def __and__(self, other: "Box") -> "Box":
        # Spelt out, as in `within`: a render calls these for every tile while it holds the GIL.
        x, y = max(self.x, other.x), max(self.y, other.y)
        width = min(self.x + self.width, other.x + other.width) - x
        height = min(self.y + self.height, other.y + other.height) - y
        return Box(x, y, width if width > 0 else 0, height if height > 0 else 0)

    def __or__(self, other: "Box") -> "Box":
        """The smallest box around both."""
        return Box.around((self, other))

    def holds(self, other: "Box") -> bool:
        return (
            0 <= other.x - self.x <= self.width - other.width
            and 0 <= other.y - self.y <= self.height - other.height
        )

    def grown(self, margin: int) -> "Box":
        return Box.between(
            self.x - margin, self.y - margin, self.right + margin, self.bottom + margin
        )

    def within(self, outer: "Box") -> tuple[slice, slice]:
        """The index of this box in an array that covers `outer`."""
        x, y = self.x - outer.x, self.y - outer.y
        return slice(y, y + self.height), slice(x, x + self.width)

    def tiles(self, width: int, height: int | None = None) -> Iterator["Box"]:
        """The whole cells that this box meets on a grid that starts at (0, 0), row by row."""
        height = height or width
        if self:
            for y in range(self.y // height * height, self.bottom, height):
                for x in range(self.x // width * width, self.right, width):
                    yield Box(x, y, width, height)


@dataclass(frozen=True)
class Region:
    """A place on the slide, in full-resolution pixels and in words."""

    x: int
    y: int
    width: int
    height: int
    place: str

    @classmethod
    def of(cls, box: Box, slide: Box) -> "Region":
        row = min(int(3 * (box.y + box.height / 2) / slide.height), 2)
        column = min(int(3 * (box.x + box.width / 2) / slide.width), 2)
        everywhere = box.width > 0.8 * slide.width and box.height > 0.8 * slide.height
        place = "across the slide" if everywhere else _PLACES[row][column]
        return cls(box.x, box.y, box.width, box.height, place)

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, self.width, self.height)


def snapped(downsample: float) -> float:
    """The nearest whole downsample if that is all but the same, and otherwise this one."""
    whole = max(round(downsample), 1)
    return whole if abs(downsample / whole - 1) < _SAME_SCALE else downsample
