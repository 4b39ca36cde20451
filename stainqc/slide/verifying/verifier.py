"""Decodes every tile of every level once, as cheaply as the source allows."""

import copy
import functools
import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

import cv2
import numpy as np

from stainqc.geometry import Box, Pixels
from stainqc.slide.jpeg import JpegStyle, decode_eighth
from stainqc.slide.reading.direct import DirectTiles
from stainqc.slide.reading.source import Level, Source, rescaled
from stainqc.slide.slide import Slide

from .miniature import Miniature

# JPEG gives an eighth for nothing. The finest level is kept smaller still, for memory.
_CELL, _FINEST_CELL = 8, 16
_MAX_CELLS = 32_000_000
_MIN_BLOCK = 1024
# Averaging every pixel would cost as much as decoding them again.
_SAMPLE_STEP = 4


class Verifier:
    """Tiles that fail end up in `slide.unreadable`."""

    def __init__(self, slide: Slide) -> None:
        self._slide, self._source = slide, slide.source
        self.miniatures = [self._miniature(level) for level in self._source.facts.levels]

    def watched_slide(self) -> Slide:
        """The same slide. What is read through it need not be decoded again."""
        watched = copy.copy(self._slide)
        watched.source = cast(Source, _Watched(self._source, self.miniatures[0]))
        return watched

    def note(self, box: Box, shrunk: Pixels) -> None:
        """For whole full-resolution tiles that were decoded elsewhere, shown at any size."""
        self.miniatures[0].put(box, _grey(shrunk))
        self.miniatures[0].note_watched(self.miniatures[0].whole_cells_in(box))

    def decode_the_rest(self, threads: int = 1) -> None:
        source, tile = self._source, self._source.facts.tile_size
        # A power of two of tiles, so that blocks lie on the miniature's grid.
        side = tile * 2 ** max(math.ceil(math.log2(_MIN_BLOCK / tile)), 0)
        pool = ThreadPoolExecutor(threads)
        try:
            for level, miniature in zip(source.facts.levels, self.miniatures, strict=True):
                style = source.jpeg_style(level) if isinstance(source, DirectTiles) else None
                bounds = miniature.bounds
                rows = (
                    list(Box(bounds.x, strip.y, bounds.width, side).tiles(side))
                    for strip in Box(0, bounds.y, 1, bounds.height).tiles(side)
                )
                list(pool.map(functools.partial(self._decode_blocks, level, style), rows))
        finally:
            pool.shutdown(cancel_futures=True)

    def _miniature(self, level: Level) -> Miniature:
        facts = self._source.facts
        base = facts.levels[0]
        bounds = rescaled(facts.bounds, base, level)
        cell = _CELL if level.index else _FINEST_CELL
        while bounds.width * bounds.height > _MAX_CELLS * cell**2:
            cell *= 2
        return Miniature(bounds, cell, (base.width / level.width, base.height / level.height))

    def _decode_blocks(self, level: Level, style: JpegStyle | None, blocks: list[Box]) -> None:
        miniature, size = self.miniatures[level.index], self._source.facts.tile_size
        for block in blocks:
            if miniature.was_watched_whole(block):
                continue
            tiles = list((block & miniature.bounds).tiles(size))
            if not miniature.is_watched_in(block):
                parts = [Box.around(tiles)]
            else:
                parts = [tile for tile in tiles if not miniature.was_watched_whole(tile)]
            for part in parts:
                if style:
                    miniature.put(part, self._eighths(level, part, style))
                else:
                    inside = part & miniature.bounds
                    miniature.put(inside, _grey(self._source.read(level, inside)))

    def _eighths(self, level: Level, box: Box, style: JpegStyle) -> np.ndarray:
        source, size = cast(DirectTiles, self._source), self._source.facts.tile_size
        grey, side = np.empty((box.height // 8, box.width // 8), np.uint8), size // 8
        blank = _grey(np.array([[source.facts.background]], np.uint8))
        for tile, stream in zip(box.tiles(size), source.streams(level, box), strict=True):
            try:
                small = decode_eighth(stream, size, rgb=style.rgb) if stream else blank
            except ValueError:  # which is the source's to note
                small = _sampled(source.read(level, tile), 8)
            x, y = (tile.x - box.x) // 8, (tile.y - box.y) // 8
            grey[y : y + side, x : x + side] = small
        return grey


class _Watched:
    """A source that notes the full-resolution pixels that pass through it."""

    def __init__(self, source: Source, miniature: Miniature) -> None:
        self._source, self._miniature = source, miniature

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def read(self, level: Level, box: Box) -> Pixels:
        pixels = self._source.read(level, box)
        if level.index == 0 and (part := self._miniature.whole_cells_in(box)):
            self._miniature.put(part, _sampled(pixels[part.within(box)], _SAMPLE_STEP))
            self._miniature.note_watched(part)
        return pixels


def _sampled(pixels: Pixels, step: int) -> np.ndarray:
    height, width = (-(-side // step) for side in pixels.shape[:2])
    return _grey(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_NEAREST))


def _grey(pixels: Pixels) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
