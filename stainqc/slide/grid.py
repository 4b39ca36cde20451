"""Where a level's tiles are stored, for the formats that we can read without OpenSlide."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC

from stainqc.geometry import Box

from .dicom import read_frames
from .parts import parts_of
from .source import Facts, Level

# tifffile decodes these to exactly OpenSlide's pixels.
_OTHER_CODECS = (
    COMPRESSION.NONE,
    COMPRESSION.LZW,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.ZSTD,
    COMPRESSION.APERIO_JP2000_RGB,
)
_TIFF_COLOURS: dict[int, str] = {PHOTOMETRIC.RGB: "rgb", PHOTOMETRIC.YCBCR: "ycbcr"}
_DICOM_COLOURS = {"RGB": "rgb", "YBR_FULL_422": "ycbcr"}
_DICOM_JPEG = "1.2.840.10008.1.2.4.50"


@dataclass(frozen=True, eq=False)
class Grid:
    path: Path
    tile_width: int
    tile_height: int
    spans: NDArray[np.int64]
    """Rows × columns × (offset, size). A tile of no size is absent."""
    jpeg_colours: str | None
    """Either rgb or ycbcr. The container decides this, not the stream."""
    jpeg_tables: bytes | None = None
    decode_other: Callable[[bytes], np.ndarray] | None = None

    @property
    def fullest_tile(self) -> Box:
        row, column = divmod(int(self.spans[..., 1].argmax()), self.spans.shape[1])
        width, height = self.tile_width, self.tile_height
        return Box(column * width, row * height, width, height)


def grids_of(path: Path, facts: Facts) -> list[Grid] | None:
    """None unless every level that OpenSlide found is one that we decode as it does."""
    reader = READERS.get(facts.format)
    by_size = reader(path) if reader else {}
    grids = [by_size.get((level.width, level.height)) for level in facts.levels]
    return [grid for grid in grids if grid] if all(grids) else None


def _tiff_grids(path: Path) -> dict[tuple[int, int], Grid | None]:
    with tifffile.TiffFile(path) as tiff:
        pages = [page.aspage() for page in tiff.pages]
        # Of pages of one size OpenSlide takes the first.
        tiled = [page for page in reversed(pages) if page.is_tiled]
        return {(page.imagewidth, page.imagelength): _tiff_grid(path, page) for page in tiled}


def _tiff_grid(path: Path, page: tifffile.TiffPage) -> Grid | None:
    colours = _TIFF_COLOURS.get(page.photometric)
    if page.shape[2:] != (3,) or page.bitspersample != 8 or page.tiledepth != 1 or not colours:
        return None
    level = Level(0, page.imagewidth, page.imagelength)
    spans = np.column_stack([page.dataoffsets, page.databytecounts])
    stored = (
        path,
        page.tilewidth,
        page.tilelength,
        _shaped(spans, level, page.tilewidth, page.tilelength),
    )
    if page.compression == COMPRESSION.JPEG:
        return Grid(*stored, colours, page.jpegtables)
    if page.compression in _OTHER_CODECS and colours == "rgb":
        decode = page.decode
        return Grid(*stored, None, decode_other=lambda data: np.asarray(decode(data, 0)[0]))
    return None


def _dicom_grids(path: Path) -> dict[tuple[int, int], Grid | None]:
    grids: dict[tuple[int, int], Grid | None] = {}
    for part in parts_of(path):
        header, spans = read_frames(part)
        size = header.get("TotalPixelMatrixColumns", 0), header.get("TotalPixelMatrixRows", 0)
        tile = header.get("Columns") or 1, header.get("Rows") or 1
        colours = _DICOM_COLOURS.get(header.get("PhotometricInterpretation"))
        # A frame a tile, in order, and no second file of this size such as another focal plane.
        plain = (
            header.file_meta.get("TransferSyntaxUID") == _DICOM_JPEG
            and header.get("DimensionOrganizationType") == "TILED_FULL"
            and len(spans) == -(-size[0] // tile[0]) * -(-size[1] // tile[1]) > 0
            and size not in grids
        )
        if plain and colours:
            grids[size] = Grid(
                part, *tile, _shaped(np.array(spans), Level(0, *size), *tile), colours
            )
        else:
            grids[size] = None
    return grids


def _shaped(
    spans: np.ndarray, level: Level, tile_width: int, tile_height: int
) -> NDArray[np.int64]:
    rows, columns = -(-level.height // tile_height), -(-level.width // tile_width)
    return spans.astype(np.int64).reshape(rows, columns, 2)


READERS = {"aperio": _tiff_grids, "generic-tiff": _tiff_grids, "dicom": _dicom_grids}
