"""The direct tile path for plain tiled TIFF and SVS: OpenSlide's pixels, several times faster."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC

from stainqc.geometry import Box, Pixels

from .jpeg import JpegStyle
from .source import Facts, Level, rescaled

_FORMATS = ("aperio", "generic-tiff")
_LOSSLESS = (COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.ZSTD)
# Enough for the border that neighbouring blocks share when a correction needs context.
_CACHE_BYTES = 96 * 2**20


@dataclass(frozen=True, eq=False)
class _Grid:
    """One level's tiles."""

    page: tifffile.TiffPage
    offsets: NDArray[np.int64]
    sizes: NDArray[np.int64]

    @classmethod
    def of(cls, page: tifffile.TiffPage) -> "_Grid":
        shape = (-(-page.imagelength // page.tilelength), -(-page.imagewidth // page.tilewidth))
        page.decode  # noqa: B018  (built on first use, which is not thread-safe)
        return cls(
            page, np.reshape(page.dataoffsets, shape), np.reshape(page.databytecounts, shape)
        )

    def cell(self, tile: Box) -> tuple[int, int]:
        return tile.y // tile.height, tile.x // tile.width


class DirectTiles:
    def __init__(self, path: Path, facts: Facts, pages: list[tifffile.TiffPage]) -> None:
        self.facts = facts
        self.unreadable: set[Box] = set()
        self._grids = [_Grid.of(page) for page in pages]
        self._descriptor = os.open(path, os.O_RDONLY)
        tile_bytes = 3 * pages[0].tilewidth * pages[0].tilelength
        self._tile = functools.lru_cache(max(_CACHE_BYTES // tile_bytes, 1))(self._decode)

    @classmethod
    def open(cls, path: Path, facts: Facts) -> "DirectTiles | None":
        """None unless every level that OpenSlide found is a page that we decode as it does."""
        if facts.format not in _FORMATS:
            return None
        with tifffile.TiffFile(path) as tiff:
            by_size = {
                (page.imagewidth, page.imagelength): page
                for page in reversed([page.aspage() for page in tiff.pages])
                if page.is_tiled
            }
            pages = [by_size.get((level.width, level.height)) for level in facts.levels]
            simple = [page for page in pages if page is not None and _is_simple(page)]
            return cls(path, facts, simple) if len(simple) == len(pages) else None

    def read(self, level: Level, box: Box) -> Pixels:
        page = self._grids[level.index].page
        inside = box & level.box
        pixels = np.empty((*box.shape, 3), np.uint8)
        if inside != box:
            pixels[:] = self.facts.background
        for tile in inside.tiles(page.tilewidth, page.tilelength):
            part = tile & inside
            decoded = self._tile(level, tile)
            pixels[part.within(box)] = (
                self.facts.background if decoded is None else decoded[part.within(tile)]
            )
        return pixels

    def unscanned(self) -> Pixels:
        grid, base = self._grids[0], self.facts.levels[0]
        # Tiles overhang the image, so the grid is sampled rather than stretched.
        rows, columns = (
            ((np.arange(count) + 0.5) * side / count // tile).astype(int)
            for side, tile in (
                (base.height, grid.page.tilelength),
                (base.width, grid.page.tilewidth),
            )
            for count in [min(side, max(2048, 2 * side // tile))]
        )
        return (grid.sizes == 0)[rows][:, columns] * np.uint8(255)

    def jpeg_style(self, level: Level) -> JpegStyle | None:
        """How the level is encoded, if its tiles can be copied into a file that we write."""
        grid = self._grids[level.index]
        page, size = grid.page, self.facts.tile_size
        if page.compression != COMPRESSION.JPEG or not page.tilewidth == page.tilelength == size:
            return None
        row, column = np.unravel_index(grid.sizes.argmax(), grid.sizes.shape)
        stream = self.stream(level, Box(int(column) * size, int(row) * size, size, size))
        return JpegStyle.of_stream(stream, rgb=page.photometric == PHOTOMETRIC.RGB)

    def stream(self, level: Level, tile: Box) -> bytes:
        """A tile's stored bytes, with the level's shared JPEG tables put in. Empty if absent."""
        grid = self._grids[level.index]
        cell = grid.cell(tile)
        data = os.pread(self._descriptor, grid.sizes[cell], grid.offsets[cell])
        tables = grid.page.jpegtables
        return tables[:-2] + data[2:] if tables and data else data

    def close(self) -> None:
        self._tile.cache_clear()
        os.close(self._descriptor)

    def _decode(self, level: Level, tile: Box) -> Pixels | None:
        page = self._grids[level.index].page
        data = self.stream(level, tile)
        if not data:
            return None
        try:
            if page.compression == COMPRESSION.JPEG:
                stored_as = "rgb" if page.photometric == PHOTOMETRIC.RGB else "ycbcr"
                pixels = imagecodecs.jpeg8_decode(data, colorspace=stored_as, outcolorspace="rgb")
            else:
                pixels = page.decode(data, 0)[0]
            return np.reshape(pixels, (*tile.shape, 3))
        except (RuntimeError, ValueError):  # every codec's error is a RuntimeError
            self.unreadable.add(rescaled(tile, level, self.facts.levels[0]))
            return None


def _is_simple(page: tifffile.TiffPage) -> bool:
    if page.compression == COMPRESSION.JPEG:
        colours = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    else:
        colours = page.compression in _LOSSLESS and page.photometric == PHOTOMETRIC.RGB
    return colours and page.shape[2:] == (3,) and page.bitspersample == 8 and page.tiledepth == 1
