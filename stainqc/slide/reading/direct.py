"""The direct tile path for plain TIFF, SVS and DICOM: OpenSlide's pixels, several times faster."""

import os
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from stainqc.geometry import Box, Pixels
from stainqc.slide import jpeg_2000
from stainqc.slide.jpeg import JpegStyle, decode_grey, decode_tile

from .grid import Grid
from .source import Facts, Level
from .tiled import TiledSource

_JPEG_FACTORS = (1, 2, 4, 8)


class DirectTiles(TiledSource):
    def __init__(self, facts: Facts, grids: list[Grid]) -> None:
        super().__init__(facts, [(grid.tile_width, grid.tile_height) for grid in grids])
        self._grids = grids
        self._descriptors = {
            path: os.open(path, os.O_RDONLY) for path in {grid.path for grid in grids}
        }

    def decode(self, level: Level, tile: Box) -> Pixels | None:
        grid = self._grids[level.index]
        if not (data := self.stream(level, tile)):
            return None
        if grid.decode_other:
            row, column = tile.y // tile.height, tile.x // tile.width
            return grid.decode_other(data, row * grid.spans.shape[1] + column)
        return decode_tile(data, tile.width, tile.height, rgb=grid.jpeg_colours == "rgb")

    def stored(self, level: Level) -> NDArray[np.bool_]:
        return self._grids[level.index].spans[..., 1] > 0

    def is_decodable(self) -> bool:
        """Tries a tile of each level: OpenSlide knows a few odd JPEG layouts that we do not."""
        try:
            for level, grid in zip(self.facts.levels, self._grids, strict=True):
                self.decode(level, grid.fullest_tile)
        except (RuntimeError, ValueError):
            return False
        return True

    def jpeg_style(self, level: Level) -> JpegStyle | None:
        """How the level is encoded, if its tiles can be copied into a file that we write."""
        grid = self._grids[level.index]
        if not grid.jpeg_colours or not self._is_regular(level):
            return None
        stream = self.stream(level, grid.fullest_tile)
        return JpegStyle.of_stream(stream, rgb=grid.jpeg_colours == "rgb")

    def eighth_decoder(self, level: Level) -> Callable[[bytes], np.ndarray] | None:
        """Checks a tile of this level and gives it in grey, an eighth as wide, if its codec can."""
        side = self.facts.tile_size
        if style := self.jpeg_style(level):
            return lambda stream: decode_grey(stream, side // 8, rgb=style.rgb)
        if self._grids[level.index].is_jpeg_2000 and self._is_regular(level):
            return lambda stream: jpeg_2000.decode_eighth(stream, side)
        return None

    def grey_tile(self, box: Box, factor: int) -> np.ndarray | None:
        """The brightness of one full-resolution tile, `factor` times smaller, in half the time.

        None unless the box is a sound JPEG tile, and the decoder has that factor.
        """
        level, grid, side = self.facts.levels[0], self._grids[0], self.facts.tile_size
        is_tile = box.shape == (side, side) and not (box.x % side or box.y % side)
        is_jpeg = grid.jpeg_colours and factor in _JPEG_FACTORS and self._is_regular(level)
        if is_tile and is_jpeg and level.box.holds(box):
            with suppress(ValueError):
                stream, rgb = self.stream(level, box), grid.jpeg_colours == "rgb"
                return decode_grey(stream, side // factor, rgb=rgb) if stream else None
        return None

    def sizes(self, level: Level) -> NDArray[np.int64]:
        """Rows × columns of tiles, in bytes."""
        return self._grids[level.index].spans[..., 1]

    def stream(self, level: Level, tile: Box) -> bytes:
        """A tile's stored bytes, with the level's shared JPEG tables put in. Empty if absent."""
        grid = self._grids[level.index]
        offset, size = grid.spans[tile.y // tile.height, tile.x // tile.width].tolist()
        return _with_tables(grid, os.pread(self._descriptors[grid.path], size, offset))

    def streams(self, level: Level, box: Box) -> list[bytes]:
        """The same for a box of whole tiles, row by row, in one read for each row if it can be."""
        grid = self._grids[level.index]
        width, height, descriptor = grid.tile_width, grid.tile_height, self._descriptors[grid.path]
        rows = grid.spans[
            box.y // height : box.bottom // height, box.x // width : box.right // width
        ]
        found: list[bytes] = []
        for row in rows.tolist():
            start, end = min(row)[0], sum(max(row))
            if not end:
                found += [b""] * len(row)
            elif end - start <= 2 * sum(size for _, size in row):
                data = os.pread(descriptor, end - start, start)
                found += [data[offset - start : offset - start + size] for offset, size in row]
            else:
                found += [os.pread(descriptor, size, offset) for offset, size in row]
        return [_with_tables(grid, data) for data in found] if grid.jpeg_tables else found

    def close(self) -> None:
        super().close()
        while self._descriptors:
            os.close(self._descriptors.popitem()[1])

    def _is_regular(self, level: Level) -> bool:
        """Its tiles are the slide's usual squares, and each is shown as it is stored."""
        grid, size = self._grids[level.index], self.facts.tile_size
        # TIFF wants a multiple of 16, which DICOM does not.
        is_usual = grid.tile_width == grid.tile_height == size and not size % 16
        return is_usual and not (level.index and self._redrawn[level.index].any())


def _with_tables(grid: Grid, data: bytes) -> bytes:
    return grid.jpeg_tables[:-2] + data[2:] if grid.jpeg_tables and data else data
