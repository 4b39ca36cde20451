"""A source made of tiles: its reader decodes one, and the rest is done here."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stainqc.geometry import Box, Pixels
from stainqc.resizing import resize

from .source import Facts, Level, rescaled

# Enough for the border that neighbouring blocks share, yet within a processor's cache.
_CACHE_BYTES = 16 * 2**20
_UNSCANNED_SIDE = 2048
# A tile is redrawn from blocks of about this side, however far apart the levels are.
_REDRAWN_BLOCK = 2048


class TiledSource(ABC):
    def __init__(self, facts: Facts, tile_sizes: Sequence[tuple[int, int]] | None = None) -> None:
        """`tile_sizes` are each level's tile width and height, if not `facts.tile_size` square."""
        self.facts = facts
        self.unreadable: set[Box] = set()
        self.tile_sizes = tile_sizes or [(facts.tile_size, facts.tile_size)] * len(facts.levels)
        tile_bytes = 3 * max(width * height for width, height in self.tile_sizes)
        self._tile = functools.lru_cache(max(_CACHE_BYTES // tile_bytes, 1))(self._decode)

    @abstractmethod
    def decode(self, level: Level, tile: Box) -> Pixels | None:
        """A tile's pixels, or None if it is absent. One at the edge may be cut to the level.

        Raises ValueError if it is corrupt. Several threads call this at once.
        """

    def stored(self, level: Level) -> NDArray[np.bool_]:
        """Rows × columns of tiles, false where the file has none."""
        width, height = self.tile_sizes[level.index]
        return np.ones((-(-level.height // height), -(-level.width // width)), bool)

    def forget_tiles(self) -> None:
        """Frees the decoded tiles that are kept for their neighbours."""
        self._tile.cache_clear()

    def close(self) -> None:
        self.forget_tiles()

    def read(self, level: Level, box: Box) -> Pixels:
        inside = box & level.box
        pixels = np.empty((*box.shape, 3), np.uint8)
        if inside != box:
            pixels[:] = self.facts.background
        for tile in inside.tiles(*self.tile_sizes[level.index]):
            # Only a tile that is read in part is likely to be wanted again.
            if inside.holds(tile):
                part, decoded = tile, self._decode(level.index, tile)
            else:
                part, decoded = tile & inside, self._tile(level.index, tile)
                decoded = None if decoded is None else decoded[part.within(tile)]
            pixels[part.within(box)] = self.facts.background if decoded is None else decoded
        return pixels

    def unscanned(self) -> Pixels:
        def cells(start: int, side: int, tile: int) -> np.ndarray:
            # Tiles overhang the image, so the grid is sampled rather than stretched.
            count = min(side, max(_UNSCANNED_SIDE, 2 * side // tile))
            return ((start + (np.arange(count) + 0.5) * side / count) // tile).astype(int)

        (width, height), bounds = self.tile_sizes[0], self.facts.bounds
        absent = ~self.stored(self.facts.levels[0]) * np.uint8(255)
        rows = cells(bounds.y, bounds.height, height)
        return absent.take(cells(bounds.x, bounds.width, width), 1).take(rows, 0)

    @functools.cached_property
    def _redrawn(self) -> list[NDArray[np.bool_]]:
        """For each level, the tiles that are drawn from the finer level instead of decoded."""
        base, *reduced = self.facts.levels
        shown = self.stored(base)
        redrawn, doubtful = [np.zeros_like(shown)], ~shown
        for level in reduced:
            stored = self.stored(level)
            spoilt = np.zeros_like(stored)
            if not stored.all():
                spoilt |= ~stored & self._above(shown, level, stored.shape)
            # Aperio's encoder can garble the tiles that it makes from a missing one.
            if self.facts.format == "aperio":
                spoilt |= self._above(doubtful, level, stored.shape)
            redrawn.append(spoilt)
            shown, doubtful = stored | spoilt, ~stored | spoilt
        return redrawn

    def _above(self, finer: np.ndarray, level: Level, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """The tiles of a level that lie over the centre of a marked tile of the finer level."""
        below = self.facts.levels[level.index - 1]
        steps = np.divide(self.tile_sizes[below.index], self.tile_sizes[level.index])[::-1]
        steps *= np.divide(level.box.shape, below.box.shape)
        places = np.minimum((np.argwhere(finer) + 0.5) * steps, np.subtract(shape, 1))
        above = np.zeros(shape, bool)
        above[tuple(places.astype(int).T)] = True
        return above

    def _decode(self, index: int, tile: Box) -> Pixels | None:
        level = self.facts.levels[index]
        if index and self._redrawn[index][tile.y // tile.height, tile.x // tile.width]:
            return self._redraw(level, tile)
        try:
            pixels = self.decode(level, tile)
            if pixels is not None and pixels.shape != (*tile.shape, 3):
                wanted = (tile & level.box).shape
                pixels = pixels[: wanted[0], : wanted[1]].reshape(*wanted, 3)
        except (RuntimeError, ValueError):  # imagecodecs raises the first
            self.unreadable.add(rescaled(tile, level, self.facts.levels[0]))
            return None
        return pixels

    def _redraw(self, level: Level, tile: Box) -> Pixels:
        finer, inside = self.facts.levels[level.index - 1], tile & level.box
        pixels = np.empty((*inside.shape, 3), np.uint8)
        for block in inside.tiles(max(_REDRAWN_BLOCK * level.width // finer.width, 1)):
            part = block & inside
            beneath = self.read(finer, rescaled(part, level, finer))
            pixels[part.within(inside)] = resize(beneath, part.shape)
        return pixels
