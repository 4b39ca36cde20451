"""The direct tile path for plain TIFF, SVS and DICOM: OpenSlide's pixels, several times faster."""

import functools
import os

import numpy as np

from stainqc.geometry import Box, Pixels

from .grid import Grid
from .jpeg import JpegStyle, decode_tile
from .source import Facts, Level, rescaled

# Enough for the border that neighbouring blocks share, yet within a processor's cache.
_CACHE_BYTES = 16 * 2**20
_UNSCANNED_SIDE = 2048


class DirectTiles:
    def __init__(self, facts: Facts, grids: list[Grid]) -> None:
        self.facts = facts
        self.unreadable: set[Box] = set()
        self._grids = grids
        self._descriptors = {
            path: os.open(path, os.O_RDONLY) for path in {grid.path for grid in grids}
        }
        tile_bytes = 3 * grids[0].tile_width * grids[0].tile_height
        self._tile = functools.lru_cache(max(_CACHE_BYTES // tile_bytes, 1))(self._decode)

    def read(self, level: Level, box: Box) -> Pixels:
        grid, inside = self._grids[level.index], box & level.box
        pixels = np.empty((*box.shape, 3), np.uint8)
        if inside != box:
            pixels[:] = self.facts.background
        for tile in inside.tiles(grid.tile_width, grid.tile_height):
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

        grid, bounds = self._grids[0], self.facts.bounds
        absent = (grid.spans[..., 1] == 0) * np.uint8(255)
        rows = cells(bounds.y, bounds.height, grid.tile_height)
        return absent.take(cells(bounds.x, bounds.width, grid.tile_width), 1).take(rows, 0)

    def is_decodable(self) -> bool:
        """Tries a tile of each level: OpenSlide knows a few odd JPEG layouts that we do not."""
        for index, grid in enumerate(self._grids):
            self._decode(index, grid.fullest_tile)
        return not self.unreadable

    def jpeg_style(self, level: Level) -> JpegStyle | None:
        """How the level is encoded, if its tiles can be copied into a file that we write."""
        grid, size = self._grids[level.index], self.facts.tile_size
        # TIFF wants a multiple of 16, which DICOM does not.
        if not grid.jpeg_colours or not grid.tile_width == grid.tile_height == size or size % 16:
            return None
        stream = self.stream(level, grid.fullest_tile)
        return JpegStyle.of_stream(stream, rgb=grid.jpeg_colours == "rgb")

    def stream(self, level: Level, tile: Box) -> bytes:
        """A tile's stored bytes, with the level's shared JPEG tables put in. Empty if absent."""
        grid = self._grids[level.index]
        offset, size = grid.spans[tile.y // tile.height, tile.x // tile.width].tolist()
        data = os.pread(self._descriptors[grid.path], size, offset)
        return grid.jpeg_tables[:-2] + data[2:] if grid.jpeg_tables and data else data

    def close(self) -> None:
        self._tile.cache_clear()
        while self._descriptors:
            os.close(self._descriptors.popitem()[1])

    def _decode(self, index: int, tile: Box) -> Pixels | None:
        grid, level = self._grids[index], self.facts.levels[index]
        if not (data := self.stream(level, tile)):
            return None
        try:
            if grid.decode_other:
                return grid.decode_other(data).reshape((*tile.shape, 3))
            return decode_tile(data, tile.width, tile.height, rgb=grid.jpeg_colours == "rgb")
        except (RuntimeError, ValueError):  # imagecodecs raises the first
            self.unreadable.add(rescaled(tile, level, self.facts.levels[0]))
            return None
