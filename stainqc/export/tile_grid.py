"""Where a slide's usable tiles lie, from its stored masks alone."""

import functools
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc.errors import UsageError
from stainqc.geometry import Box, snapped
from stainqc.mask import Mask
from stainqc.pipeline.report import Report
from stainqc.pipeline.stored import load_mask, mask_path

# Corrections work at full resolution, so a tile's whole footprint is in memory at once.
MAX_SIDE = 8192
# A whole slide has a few hundred thousand tiles of a usual size.
_MOST_PLACES = 50_000_000


@dataclass(frozen=True)
class Tiling:
    size: int = 256
    """The side of a tile in its own pixels."""
    mpp: float | None = None
    """The tiles' scale; None for the slide's full resolution."""
    mask: str = "usable"
    min_share: float = 0.9
    """How much of a tile must lie in the mask."""
    corrected: bool = False
    format: Literal["png", "jpg"] = "png"
    overlap: int = 0
    """How many of its own pixels a tile shares with the next."""

    def __post_init__(self) -> None:
        if not 1 <= self.size <= MAX_SIDE:
            raise UsageError(f"A tile's size must be from 1 to {MAX_SIDE}, not {self.size}.")
        if self.mpp is not None and not 0 < self.mpp < np.inf:
            raise UsageError(f"The tiles' scale must be above 0 µm a pixel, not {self.mpp}.")
        if not 0 < self.min_share <= 1:
            raise UsageError(f"The least share must be above 0 and up to 1, not {self.min_share}.")
        if self.format not in ("png", "jpg"):
            raise UsageError(f"Tiles are written as png or jpg, not {self.format}.")
        if not 0 <= self.overlap < self.size or self.overlap % 1:
            raise UsageError(
                f"The overlap is in whole pixels, from 0 to {self.size - 1}, not {self.overlap}."
            )


@dataclass(frozen=True)
class TileGrid:
    """The whole tiles that lie in a mask, row by row."""

    side: int
    """In full-resolution pixels, as is all else here."""
    step: int
    corners: NDArray[np.int64]
    """N × 2: x and y from the scanned bounds."""
    shares: NDArray[np.float64]
    """How much of each tile is in the mask."""

    @classmethod
    def of(cls, report: Report, folder: Path, tiling: Tiling) -> "TileGrid":
        """Raises UsageError if this slide has no such mask, or no such scale."""
        mask, side = _mask(report, folder, tiling.mask), _footprint(report, tiling)
        step = max(side - round(tiling.overlap * side / tiling.size), 1)
        if (places := (mask.slide.width // step) * (mask.slide.height // step)) > _MOST_PLACES:
            raise UsageError(
                f"{report.slide.name} has room for {places:,} such tiles, and the limit is "
                f"{_MOST_PLACES:,}. Take larger tiles, or less overlap."
            )
        corners, shares = [np.empty((0, 2), np.int64)], [np.empty(0)]
        for y, row in _shares_by_row(mask, side, step):
            columns = np.flatnonzero(row >= tiling.min_share)
            corners.append(np.column_stack([columns * step, np.full_like(columns, y)]))
            shares.append(row[columns])
        return cls(side, step, np.concatenate(corners), np.concatenate(shares))

    def __len__(self) -> int:
        return len(self.corners)

    def boxes(self) -> Iterator[Box]:
        return (Box(x, y, self.side, self.side) for x, y in self.corners.tolist())


def _mask(report: Report, folder: Path, name: str) -> Mask:
    """Within the region to which the analysis was limited, if it was."""
    declared = (pair for record in report.stages.values() for pair in record.masks.items())
    names = [name, *(region for region, info in declared if info.limits)]
    for each in names:
        if each not in report.masks or not mask_path(folder, each).exists():
            has = ", ".join(one for one in report.masks if mask_path(folder, one).exists())
            raise UsageError(f"{report.slide.name} has no {each} mask. Its masks: {has or 'none'}.")
    return functools.reduce(operator.and_, (load_mask(folder, report, each) for each in names))


def _footprint(report: Report, tiling: Tiling) -> int:
    """A tile's side in full-resolution pixels."""
    if tiling.mpp is None:
        return tiling.size
    if report.slide.mpp is None:
        raise UsageError(f"The scale of {report.slide.name} is unknown. Run it again with --mpp.")
    downsample = snapped(tiling.mpp / report.slide.mpp)
    if downsample < 1:
        raise UsageError(
            f"{report.slide.name} has {report.slide.mpp:.4g} µm a pixel, "
            f"so it has no tiles at {tiling.mpp:g}."
        )
    return round(tiling.size * downsample)


def _shares_by_row(mask: Mask, side: int, step: int) -> Iterator[tuple[int, NDArray[np.float64]]]:
    """Each row's y, and the exact share of each of its tiles that is in the mask."""
    sums = cv2.integral(mask.pixels.view(np.uint8))
    height, width = mask.shape
    across, down = width / mask.slide.width, height / mask.slide.height
    lefts, edges = np.arange(0, mask.slide.width - side + 1, step), np.arange(width + 1)

    def up_to(y: float) -> np.ndarray:
        """The set area above `y`, and to the left of each of the mask's pixels."""
        row = min(int(y), height - 1)
        return sums[row] + (y - row) * (sums[row + 1] - sums[row])

    for y in range(0, mask.slide.height - side + 1, step):
        band = up_to((y + side) * down) - up_to(y * down)
        starts, ends = (np.interp(xs * across, edges, band) for xs in (lefts, lefts + side))
        yield y, ((ends - starts) / (side * across * side * down)).round(4)
