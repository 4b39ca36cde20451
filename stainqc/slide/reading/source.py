"""What the readers of all formats have in common."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Protocol, Self

from stainqc.geometry import Box, Pixels

WHITE = (255, 255, 255)
MICRONS_PER_INCH = 25_400


@dataclass(frozen=True)
class Level:
    """One resolution of the whole canvas."""

    index: int
    width: int
    height: int

    @cached_property
    def box(self) -> Box:
        return Box(0, 0, self.width, self.height)


@dataclass(frozen=True, slots=True)
class Facts:
    """All the metadata that is taken from a file unasked. The rest may name a patient."""

    format: str
    levels: tuple[Level, ...]
    bounds: Box
    mpp_xy: tuple[float, float] | None = None
    magnification: float | None = None
    icc_profile: bytes | None = None
    background: tuple[int, int, int] = WHITE
    tile_size: int = 256
    planes: int = 1
    """The focal planes of this scan."""
    scans: int = 1
    """All the scans in the file. While there is another, which goes unchecked, it cannot pass."""
    scanner: str | None = None
    scanned_at: datetime | None = None
    """Neither this nor the scanner goes into a corrected copy."""

    @classmethod
    def of(cls, format: str, sizes: Iterable[tuple[int, int]], **others: Any) -> Self:
        """For a scan that fills its canvas, from each level's width and height, finest first."""
        levels = tuple(Level(index, *size) for index, size in enumerate(sizes))
        return cls(format, levels, levels[0].box, **others)


class Source(Protocol):
    """Stored pixels, before colour management. Threads may share one."""

    facts: Facts

    unreadable: set[Box]
    """The tiles that failed to decode so far, in full-resolution canvas pixels."""

    def read(self, level: Level, box: Box) -> Pixels:
        """A new array for `box`, in the level's pixels. Absent parts are background."""

    def unscanned(self) -> Pixels:
        """A coarse picture of the bounds, 255 where the file holds no pixels."""

    def close(self) -> None: ...


def rescaled(box: Box, given_in: Level, wanted_in: Level) -> Box:
    across, down = wanted_in.width / given_in.width, wanted_in.height / given_in.height
    scaled = (box.x * across, box.y * down, box.right * across, box.bottom * down)
    return Box.between(*map(round, scaled)) & wanted_in.box


def is_reduction(small: tuple[int, int], large: tuple[int, int]) -> bool:
    """Whether two sizes have one shape, give or take the rounding of the smaller one's sides."""
    skew = abs(small[0] * large[1] - small[1] * large[0])
    return small[0] < large[0] and skew <= 1.5 * sum(large)


def is_printing_resolution(mpp: float) -> bool:
    """Picture editors write these dots an inch, which fall within the range of real scales."""
    return round(MICRONS_PER_INCH / mpp, 2) in (500, 600, 720, 1000, 1200, 2400)
