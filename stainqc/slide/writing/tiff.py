"""A tiled JPEG BigTIFF whose tiles may arrive in any order, from any thread."""

import struct
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import tifffile

from stainqc.geometry import Box
from stainqc.slide.jpeg import JpegStyle
from stainqc.slide.reading.source import Level

_MICRONS_PER_CM = 10_000
_YCBCR_POSITIONING = 531


@dataclass(frozen=True)
class Page:
    level: Level
    style: JpegStyle


class TiffWriter:
    """Writes the directories first, appends tiles, and fills in sizes and offsets on leaving."""

    def __init__(
        self,
        path: Path,
        pages: Sequence[Page],
        tile_size: int,
        mpp_xy: tuple[float, float] | None,
        description: str,
    ) -> None:
        self.path, self.pages, self.tile_size = path, pages, tile_size
        self._spans = [
            np.zeros((2, -(-level.height // tile_size), -(-level.width // tile_size)), np.uint64)
            for level in (page.level for page in pages)
        ]
        with tifffile.TiffWriter(path, bigtiff=True) as tiff:
            for page in pages:
                self._write_directory(tiff, page, mpp_xy, description)
        self._file = path.open("ab", buffering=2**20)
        self._size = self._file.tell()
        self._appending = threading.Lock()

    def put(self, level: int, tile: Box, stream: bytes) -> None:
        """An empty stream leaves the tile absent."""
        row, column = tile.y // self.tile_size, tile.x // self.tile_size
        with self._appending:
            if stream:
                self._spans[level][:, row, column] = self._size, len(stream)
                self._size += self._file.write(stream)

    def put_all(self, level: int, box: Box, streams: Sequence[bytes]) -> None:
        """A box of whole tiles, row by row. A single stream is stored once for all of them."""
        size, data = self.tile_size, b"".join(streams)
        rows, columns = (
            slice(box.y // size, box.bottom // size),
            slice(box.x // size, box.right // size),
        )
        offsets, sizes = self._spans[level][:, rows, columns]
        lengths = np.array([len(stream) for stream in streams])
        with self._appending:
            start = self._size
            self._size += self._file.write(data)
        offsets.flat, sizes.flat = start + lengths.cumsum() - lengths, lengths

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._file.close()
        if error is None:
            with tifffile.TiffFile(self.path, mode="r+") as tiff:
                for written, page, spans in zip(
                    list(tiff.pages), self.pages, self._spans, strict=True
                ):
                    tags = written.aspage().tags
                    tags["ImageWidth"].overwrite(page.level.width, dtype="I")
                    tags["ImageLength"].overwrite(page.level.height, dtype="I")
                    for name, values in zip(("TileOffsets", "TileByteCounts"), spans, strict=True):
                        tags[name].overwrite(values.ravel().tolist(), dtype="Q")
            omit_unsubsampled_tags(self.path)

    def _write_directory(
        self,
        tiff: tifffile.TiffWriter,
        page: Page,
        mpp_xy: tuple[float, float] | None,
        description: str,
    ) -> None:
        options = page_options(page, self.pages[0].level, self.tile_size, mpp_xy)
        # tifffile would go through every tile, so the page starts as one tile of one byte.
        options["shape"] = 1, 1, 3
        tiff.write(
            iter([b"\0"]),
            **options,
            description=None if page.level.index else description,
            metadata=None,
        )


def page_options(
    page: Page, base: Level, tile_size: int, mpp_xy: tuple[float, float] | None
) -> dict[str, Any]:
    """What tifffile must be told of a level whose tiles are already encoded."""
    level = page.level
    resolution = mpp_xy and (
        _MICRONS_PER_CM / mpp_xy[0] * level.width / base.width,
        _MICRONS_PER_CM / mpp_xy[1] * level.height / base.height,
    )
    return {
        "shape": (level.height, level.width, 3),
        "dtype": np.uint8,
        "tile": (tile_size, tile_size),
        "compression": "jpeg",
        "compressionargs": {"outcolorspace": page.style.colourspace},
        "photometric": "rgb",
        "subsampling": page.style.subsampling,
        "subfiletype": tifffile.FILETYPE.REDUCEDIMAGE if level.index else 0,
        "resolution": resolution,
        "resolutionunit": "CENTIMETER" if resolution else "NONE",
        "software": "stainqc",
    }


def omit_unsubsampled_tags(path: Path) -> None:
    """Bio-Formats converts YCbCr twice, to pink, if a tag says that it is not subsampled.

    Without the tag it is right, and libtiff goes by the first tile. tifffile always writes one, so
    it is turned into the tag with the next number, whose default is the 1 that it holds.
    """
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for page in [*tiff.pages, *(tiff.pages.first.pages or ())]:
            tag = page.aspage().tags.get("YCbCrSubSampling")
            if tag and tag.value == (1, 1) and page.databytecounts[0]:
                entry = struct.pack(f"{tiff.byteorder}HHQH6x", _YCBCR_POSITIONING, tag.dtype, 1, 1)
                tiff.filehandle.seek(tag.offset)
                tiff.filehandle.write(entry)
