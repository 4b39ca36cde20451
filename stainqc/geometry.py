"""Boxes and pixel arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]
"""Height × width × 3, in sRGB."""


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
        return self.width > 0 and self.height > 0

    def __and__(self, other: "Box") -> "Box":
        return Box.between(
            max(self.x, other.x),
            max(self.y, other.y),
            min(self.right, other.right),
            min(self.bottom, other.bottom),
        )

    def __or__(self, other: "Box") -> "Box":
        """The smallest box around both."""
        return Box.between(
            min(self.x, other.x),
            min(self.y, other.y),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )

    def grown(self, margin: int) -> "Box":
        return Box.between(
            self.x - margin, self.y - margin, self.right + margin, self.bottom + margin
        )

    def within(self, outer: "Box") -> tuple[slice, slice]:
        """The index of this box in an array that covers `outer`."""
        return (
            slice(self.y - outer.y, self.bottom - outer.y),
            slice(self.x - outer.x, self.right - outer.x),
        )

    def tiles(self, width: int, height: int | None = None) -> Iterator["Box"]:
        """The whole cells that this box meets on a grid that starts at (0, 0), row by row."""
        height = height or width
        if self:
            for y in range(self.y // height * height, self.bottom, height):
                for x in range(self.x // width * width, self.right, width):
                    yield Box(x, y, width, height)
