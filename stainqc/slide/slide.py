"""A slide of any format, read in sRGB by physical scale."""

import math
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from stainqc.errors import UnknownScale
from stainqc.geometry import Box, Pixels
from stainqc.mask import Mask
from stainqc.resizing import resize
from stainqc.slide.formats.image.source import PlainImage
from stainqc.slide.formats.registry import reader_of
from stainqc.slide.formats.structure import check_file
from stainqc.slide.reading.direct import DirectTiles
from stainqc.slide.reading.icc import conversion_to_srgb
from stainqc.slide.reading.limits import MAX_MPP, MIN_MPP, check_size
from stainqc.slide.reading.planes import sharpest_plane
from stainqc.slide.reading.reader import Reader
from stainqc.slide.reading.source import Level, Source

# A large region is shrunk in blocks of this many stored pixels a side, to bound memory.
_BLOCK = 2048
# Stored levels are a hair coarser than their nominal 4× or 16×.
_LEVEL_SLACK = 1.03


class Slide:
    """The scanned bounds of one slide. Threads may share it."""

    def __init__(
        self, path: Path, source: Source, mpp: float | None = None, plane: int = 0
    ) -> None:
        self.path = path
        self.source = source
        self.plane = plane
        """The focal plane that is read, counted from 0: the sharpest, if there are several."""
        facts = source.facts
        self.box = Box(0, 0, facts.bounds.width, facts.bounds.height)
        self.width, self.height = self.box.width, self.box.height
        stated = facts.mpp_xy and all(MIN_MPP <= side <= MAX_MPP for side in facts.mpp_xy)
        self.mpp_xy = facts.mpp_xy if stated else (mpp, mpp) if mpp else None
        self.mpp_assumed = bool(mpp and not stated)
        self.to_srgb = conversion_to_srgb(facts.icc_profile)

    @property
    def mpp(self) -> float | None:
        """Micrometres a full-resolution pixel, or None if unknown."""
        return math.sqrt(math.prod(self.mpp_xy)) if self.mpp_xy else None

    def require_mpp(self) -> float:
        if self.mpp is None:
            raise UnknownScale
        return self.mpp

    @property
    def nominal_mpp(self) -> float:
        """The scale if known, else a guess: good for choosing a resolution, never for a result."""
        if self.mpp:
            return self.mpp
        return 4.0 if isinstance(self.source, PlainImage) else 0.5

    def read(self, box: Box, downsample: float = 1.0) -> Pixels:
        """A new array for `box`, `downsample` times smaller. Outside the scan is background."""
        height, width = (max(round(side / downsample), 1) for side in box.shape)
        base, bounds = self.source.facts.levels[0], self.source.facts.bounds
        if downsample == 1 and max(box.shape) <= _BLOCK and box:
            return self._shown(
                base, replace(box, x=box.x + bounds.x, y=box.y + bounds.y), box.shape
            )
        level = self._level_for(downsample)
        # Each axis has its own scale: a level's sides are rounded separately.
        xs = np.linspace(box.x, box.right, width + 1) + bounds.x
        ys = np.linspace(box.y, box.bottom, height + 1) + bounds.y
        xs, ys = xs * level.width / base.width, ys * level.height / base.height
        step = max(int(_BLOCK * width / (xs[-1] - xs[0])), 1)
        whole = Box(0, 0, width, height)
        if max(width, height) <= step:
            return self._resampled(level, xs, ys, whole)
        pixels = np.empty((height, width, 3), np.uint8)
        for tile in whole.tiles(step):
            pixels[(tile & whole).within(whole)] = self._resampled(level, xs, ys, tile & whole)
        return pixels

    def read_grey(self, box: Box, factor: int = 1) -> np.ndarray:
        """The mean brightness of each `factor` × `factor` full-resolution pixels of `box`.

        Unlike `read`, it never uses a smaller level, whose sharpness is the converter's.
        """
        if isinstance(self.source, DirectTiles) and not self.to_srgb:
            bounds = self.source.facts.bounds
            stored = Box(box.x + bounds.x, box.y + bounds.y, box.width, box.height)
            if (tile := self.source.grey_tile(stored, factor)) is not None:
                return tile
        height, width = (max(side // factor, 1) for side in box.shape)
        grey = cv2.cvtColor(self.read(box), cv2.COLOR_RGB2GRAY)
        return resize(grey[: height * factor, : width * factor], (height, width))

    def mask(self, values: np.ndarray) -> Mask:
        """A mask over this slide, from booleans, 8-bit levels or shares of 1, at any size."""
        return Mask.of(values, self.box, self.mpp)

    def unscanned(self) -> Mask:
        """Where the file holds no pixels: tiles that the scanner skipped or lost."""
        return self._unscanned

    @cached_property
    def _unscanned(self) -> Mask:
        mask = self.mask(self.source.unscanned())
        scale = min(_BLOCK / max(self.box.shape), 1)
        return mask.resized(tuple(max(round(side * scale), 1) for side in self.box.shape))

    @property
    def unreadable(self) -> list[Box]:
        """The tiles that failed to decode so far. They were read as background."""
        bounds = self.source.facts.bounds
        return [
            Box(tile.x - bounds.x, tile.y - bounds.y, tile.width, tile.height) & self.box
            for tile in self.source.unreadable
        ]

    def close(self) -> None:
        self.source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _level_for(self, downsample: float) -> Level:
        levels = self.source.facts.levels
        fine = [
            level
            for level in levels[1:]
            if levels[0].width / level.width <= downsample * _LEVEL_SLACK
        ]
        return fine[-1] if fine else levels[0]

    def _resampled(self, level: Level, xs: np.ndarray, ys: np.ndarray, part: Box) -> Pixels:
        left, top = round(xs[part.x]), round(ys[part.y])
        stored = Box(
            left, top, max(round(xs[part.right]) - left, 1), max(round(ys[part.bottom]) - top, 1)
        )
        return self._shown(level, stored, part.shape)

    def _shown(self, level: Level, stored: Box, shape: tuple[int, int]) -> Pixels:
        pixels = resize(self.source.read(level, stored), shape)
        return self.to_srgb(pixels) if self.to_srgb else pixels


def open_slide(path: str | PathLike[str], mpp: float | None = None) -> Slide:
    """Opens a slide or plain image. `mpp` is used if the file states no plausible scale."""
    check_file(file := Path(path))
    reader = reader_of(file)
    reader.check(file)
    return _opened(reader, file, mpp)


def reopen_slide(path: Path, mpp: float | None = None) -> Slide:
    """For a file that is known to be whole: checking it again would cost two reads a tile."""
    return _opened(reader_of(path), path, mpp)


def _opened(reader: Reader, path: Path, mpp: float | None) -> Slide:
    plane, source = sharpest_plane(lambda plane: reader.open(path, plane))
    try:
        check_size(source.facts.bounds.width, source.facts.bounds.height)
        return Slide(path, source, mpp, plane)
    except BaseException:
        source.close()
        raise
