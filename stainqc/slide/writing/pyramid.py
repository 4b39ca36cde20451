"""Builds every level of a pyramid in one pass over its full-resolution pixels.

Each tile is made from the 4 × 4 tiles beneath it, depth first, so only a few are ever in memory.
"""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc.geometry import Box, Pixels
from stainqc.slide.jpeg import JpegStyle
from stainqc.slide.reading.direct import DirectTiles
from stainqc.slide.reading.source import Level

from .tiff import Page, TiffWriter

STEP = 4
# Levels are added until one fits in a viewer's thumbnail.
_SMALLEST_SIDE = 1024
# A thread takes one tile of level 2 at a time, with everything beneath it. If that leaves fewer
# tasks than this, some thread would idle at the end, so it takes tiles of level 1.
_TASKS_A_THREAD = 4
# A shortcut is given 16 × 16 tiles at once, which spreads its overhead, unless they are larger.
_LARGEST_BATCHED_TILE = 256
# Shrinking makes colour change from pixel to pixel, which chroma subsampling would smear.
_REDUCED_STYLE = JpegStyle(quality=88, subsampling=(1, 1))


@dataclass(frozen=True)
class Original:
    """A file whose tiles are copied wherever `touched` says that nothing changed."""

    tiles: DirectTiles
    touched: Callable[[Box], bool]

    def page(self, wanted: Level) -> Page | None:
        """The stored level of this size, give or take rounding, if its tiles can be copied."""
        for level in self.tiles.facts.levels:
            if abs(level.width - wanted.width) <= 1 and abs(level.height - wanted.height) <= 1:
                style = self.tiles.jpeg_style(level)
                return Page(level, style) if style else None
        return None


@dataclass(frozen=True)
class Block:
    """A box of full-resolution tiles, ready to be written."""

    streams: list[bytes]
    """Row by row, or one for all."""
    shrunk: Pixels
    """All of them as the level above shows them."""
    changed: NDArray[np.bool_]
    """Rows × columns, false for a tile that is the original's own."""


@dataclass(frozen=True)
class Pyramid:
    box: Box
    paint: Callable[[Box], Pixels]
    """Full-resolution pixels. Several threads may call it at once."""
    style: JpegStyle = field(default_factory=JpegStyle)
    tile_size: int = 256
    mpp_xy: tuple[float, float] | None = None
    description: str = ""
    original: Original | None = None
    shortcut: Callable[[Box], Block | None] | None = None
    """Makes a box of whole tiles more quickly than `paint` would, where it can."""

    def write(self, path: Path, threads: int = 1) -> list[Level]:
        levels = [Level(0, self.box.width, self.box.height)]
        while max(levels[-1].box.shape) > _SMALLEST_SIDE and min(levels[-1].box.shape) >= STEP:
            levels.append(Level(len(levels), levels[-1].width // STEP, levels[-1].height // STEP))
        stored = [self.original.page(level) if self.original else None for level in levels]
        pages = [self._page(level, page) for level, page in zip(levels, stored, strict=True)]
        with TiffWriter(path, pages, self.tile_size, self.mpp_xy, self.description) as writer:
            _Builder(self, writer, [page.level if page else None for page in stored]).run(threads)
        return [page.level for page in pages]

    def _page(self, level: Level, stored: Page | None) -> Page:
        if stored:
            return Page(replace(stored.level, index=level.index), stored.style)
        coarse = level.index and self.style.quality < _REDUCED_STYLE.quality
        return Page(level, _REDUCED_STYLE if coarse else self.style)


class _Builder:
    def __init__(self, pyramid: Pyramid, writer: TiffWriter, stored: list[Level | None]) -> None:
        self._pyramid, self._writer, self._size = pyramid, writer, pyramid.tile_size
        self._original = pyramid.original if stored[0] else None
        self._stored = {index: level for index, level in enumerate(stored) if level and stored[0]}
        self._cut_short: dict[Box, Pixels | None] = {}
        self._built: dict[tuple[int, Box], Pixels | None] = {}

    def run(self, threads: int) -> None:
        level, tasks = 2, self._tiles(2, self._pyramid.box)
        if threads > 1 and len(tasks) < _TASKS_A_THREAD * threads:
            level, tasks = 1, [part for task in tasks for part in self._beneath(2, task)]
        pool = ThreadPoolExecutor(threads)
        try:
            shrunk = pool.map(functools.partial(self._shrunk, level), tasks)
            self._built = dict(zip(((level, tile) for tile in tasks), shrunk, strict=True))
        finally:
            pool.shutdown(cancel_futures=True)
        top = max(len(self._writer.pages) - 1, level)
        for tile in self._tiles(top, self._pyramid.box):
            self._shrunk(top, tile)

    def _shrunk(self, level: int, tile: Box) -> Pixels | None:
        """Writes a tile and all beneath it. None means that the level above needs no change."""
        if (level, tile) in self._built:
            return self._built.pop((level, tile))
        pixels = self._from_base(tile) if level == 1 else self._from_beneath(level, tile)
        self._put(level, tile, pixels)
        if pixels is None:
            if level + 1 in self._stored or level + 1 >= len(self._writer.pages):
                return None
            pixels = self._backdrop(level, tile)
        return _shrink(pixels)

    def _from_beneath(self, level: int, tile: Box) -> Pixels | None:
        if level == 2 and self._size <= _LARGEST_BATCHED_TILE:
            self._try_shortcut(level, tile)
        pixels = None
        for child in self._beneath(level, tile):
            if (shrunk := self._shrunk(level - 1, child)) is not None:
                pixels = self._backdrop(level, tile) if pixels is None else pixels
                pixels[_scaled(child, 1 / STEP).within(tile)] = shrunk
        return pixels

    def _from_base(self, tile: Box) -> Pixels | None:
        if tile not in self._cut_short:
            self._try_shortcut(1, tile)
        return self._cut_short.pop(tile) if tile in self._cut_short else self._painted(tile)

    def _try_shortcut(self, level: int, tile: Box) -> None:
        """Writes the full-resolution tiles under this one, and keeps what level 1 needs of them."""
        shortcut, size = self._pyramid.shortcut, self._size
        inside = _scaled(tile, STEP**level) & self._pyramid.box
        whole = Box(inside.x, inside.y, *(side + -side % size for side in inside.shape[::-1]))
        if not shortcut or not (block := shortcut(whole)):
            return
        self._writer.put_all(0, whole, block.streams)
        shown = _scaled(whole, 1 / STEP)
        for above in shown.tiles(size):
            row, column = (part.start * STEP // size for part in above.within(shown))
            changed = block.changed[row : row + STEP, column : column + STEP].any()
            needed = changed or 1 not in self._stored
            self._cut_short[above] = (
                _padded(block.shrunk[above.within(shown)], above) if needed else None
            )

    def _painted(self, tile: Box) -> Pixels | None:
        children = self._beneath(1, tile)
        touched = children
        if original := self._original:
            anywhere = original.touched(_scaled(tile, STEP))
            touched = []
            for child in children:
                if anywhere and original.touched(child):
                    touched.append(child)
                else:
                    self._put(0, child, None)
        wanted = touched if 1 in self._stored else children
        if not wanted:
            return None
        block = Box.around(wanted)
        inside = block & self._pyramid.box
        painted = _padded(self._pyramid.paint(inside), block)
        for child in touched:
            self._put(0, child, painted[child.within(block)])
        if len(wanted) == STEP**2:
            return _shrink(painted)
        pixels = self._backdrop(1, tile)
        pixels[_scaled(block, 1 / STEP).within(tile)] = _shrink(painted)
        return pixels

    def _beneath(self, level: int, tile: Box) -> list[Box]:
        return self._tiles(level - 1, _scaled(tile, STEP**level))

    def _tiles(self, level: int, under: Box) -> list[Box]:
        """The tiles of a level that lie over a full-resolution box."""
        span, box = STEP**level, under & self._pyramid.box
        edges = box.x // span, box.y // span, -(-box.right // span), -(-box.bottom // span)
        return list(Box.between(*edges).tiles(self._size))

    def _backdrop(self, level: int, tile: Box) -> Pixels:
        if self._original and (stored := self._stored.get(level)):
            return self._original.tiles.read(stored, tile)
        return np.full((*tile.shape, 3), 255, np.uint8)

    def _put(self, level: int, tile: Box, pixels: Pixels | None) -> None:
        if level >= len(self._writer.pages):
            return
        page = self._writer.pages[level]
        if not page.level.box.holds(tile):
            if not (inside := tile & page.level.box):
                return
            pixels = None if pixels is None else _padded(pixels[inside.within(tile)], tile)
        if pixels is None:
            assert self._original
            stream = self._original.tiles.stream(self._stored[level], tile)
        else:
            stream = page.style.encode(pixels)
        self._writer.put(level, tile, stream)


def _scaled(box: Box, factor: float) -> Box:
    return Box(*(round(edge * factor) for edge in (box.x, box.y, box.width, box.height)))


def _shrink(pixels: Pixels) -> Pixels:
    from .quarter import quarter

    return quarter(pixels)


def _padded(pixels: Pixels, box: Box) -> Pixels:
    """Repeats the last row and column, so that JPEG blocks at the image's edge do not ring."""
    below, right = box.height - pixels.shape[0], box.width - pixels.shape[1]
    if not below and not right:
        return pixels
    return cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_REPLICATE)
