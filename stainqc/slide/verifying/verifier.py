"""Decodes every tile of every level once, as cheaply as the source allows."""

import copy
import functools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

import cv2
import numpy as np

from stainqc.geometry import Box, Pixels
from stainqc.slide.jpeg import laid_out
from stainqc.slide.reading.direct import DirectTiles
from stainqc.slide.reading.source import Level, Source, rescaled
from stainqc.slide.slide import Slide

from .level_preview import LevelPreview

# The codecs give an eighth cheaply. The finest level is kept smaller still, for memory.
_CELL, _FINEST_CELL = 8, 16
_MAX_CELLS = 32_000_000
_MIN_BLOCK = 2048
# Averaging every pixel would cost as much as decoding them again.
_SAMPLE_STEP = 4

_Decoder = Callable[[bytes], np.ndarray]


class Verifier:
    """Tiles that fail end up in `slide.unreadable`."""

    def __init__(self, slide: Slide) -> None:
        self._slide, self._source = slide, slide.source
        self.previews = [self._preview(level) for level in self._source.facts.levels]

    def watched_slide(self) -> Slide:
        """The same slide. What is read through it need not be decoded again."""
        watched = copy.copy(self._slide)
        watched.source = cast(Source, _Watched(self._source, self.previews[0]))
        return watched

    def note(self, box: Box, shrunk: Pixels) -> None:
        """For whole full-resolution tiles that were decoded elsewhere, shown at any size."""
        self.previews[0].put(box, _grey(shrunk))
        self.previews[0].note_watched(self.previews[0].whole_cells_in(box))

    def decode_the_rest(self, threads: int = 1) -> None:
        source, tile = self._source, self._source.facts.tile_size
        # A power of two of tiles, so that blocks lie on the preview's grid.
        side = tile * 2 ** max(math.ceil(math.log2(_MIN_BLOCK / tile)), 0)
        pool = ThreadPoolExecutor(threads)
        try:
            for level, preview in zip(source.facts.levels, self.previews, strict=True):
                decode = source.eighth_decoder(level) if isinstance(source, DirectTiles) else None
                bounds = preview.bounds
                rows = (
                    list(Box(bounds.x, strip.y, bounds.width, side).tiles(side))
                    for strip in Box(0, bounds.y, 1, bounds.height).tiles(side)
                )
                list(pool.map(functools.partial(self._decode_blocks, level, decode), rows))
        finally:
            pool.shutdown(cancel_futures=True)

    def _preview(self, level: Level) -> LevelPreview:
        facts = self._source.facts
        base = facts.levels[0]
        bounds = rescaled(facts.bounds, base, level)
        cell = _CELL if level.index else _FINEST_CELL
        while bounds.width * bounds.height > _MAX_CELLS * cell**2:
            cell *= 2
        return LevelPreview(bounds, cell, (base.width / level.width, base.height / level.height))

    def _decode_blocks(self, level: Level, decode: _Decoder | None, blocks: list[Box]) -> None:
        preview, size = self.previews[level.index], self._source.facts.tile_size
        for block in blocks:
            if preview.was_watched_whole(block):
                continue
            inside = block & preview.bounds
            if not preview.is_watched_in(block):
                parts = [_whole_tiles(inside, size)]
            else:
                parts = [tile for tile in inside.tiles(size) if not preview.was_watched_whole(tile)]
            for part in parts:
                if decode:
                    preview.put(part, self._eighths(level, part, decode))
                else:
                    preview.put(part & inside, _grey(self._source.read(level, part & inside)))

    def _eighths(self, level: Level, box: Box, decode: _Decoder) -> np.ndarray:
        source, size = cast(DirectTiles, self._source), self._source.facts.tile_size
        streams, columns, side = source.streams(level, box), box.width // size, size // 8
        tiles = np.empty((len(streams), side, side), np.uint8)
        blank = _grey(np.array([[source.facts.background]], np.uint8))
        for at, stream in enumerate(streams):
            try:
                tiles[at] = decode(stream) if stream else blank
            except ValueError:  # which is the source's to note
                tiles[at] = _sampled(source.read(level, list(box.tiles(size))[at]), 8)
        return laid_out(tiles, columns)


class _Watched:
    """A source that notes the full-resolution pixels that pass through it."""

    def __init__(self, source: Source, preview: LevelPreview) -> None:
        self._source, self._preview = source, preview

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def read(self, level: Level, box: Box) -> Pixels:
        pixels = self._source.read(level, box)
        if level.index == 0 and (part := self._preview.whole_cells_in(box)):
            self._preview.put(part, _sampled(pixels[part.within(box)], _SAMPLE_STEP))
            self._preview.note_watched(part)
        return pixels


def _whole_tiles(box: Box, size: int) -> Box:
    left, top = box.x - box.x % size, box.y - box.y % size
    return Box.between(left, top, box.right + -box.right % size, box.bottom + -box.bottom % size)


def _sampled(pixels: Pixels, step: int) -> np.ndarray:
    height, width = (-(-side // step) for side in pixels.shape[:2])
    return _grey(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_NEAREST))


def _grey(pixels: Pixels) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
