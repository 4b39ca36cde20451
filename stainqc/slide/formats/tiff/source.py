"""Tiles and strips in any codec and colour layout that tifffile decodes."""

import os
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TIFF, TiffPage

from stainqc.geometry import Box, Pixels
from stainqc.slide.jpeg_damage import corruption
from stainqc.slide.reading.grid import Grid, in_rows
from stainqc.slide.reading.source import Facts, Level
from stainqc.slide.reading.tiled import TiledSource
from stainqc.slide.reading.unsupported import unsupported

from .images import Plane, TiffImage, size_of

_COLOURS = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.SEPARATED, PHOTOMETRIC.PALETTE)
_GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_JPEG_2000 = (COMPRESSION.APERIO_JP2000_RGB, COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.JPEG2000)


class TiffTiles(TiledSource):
    """Make it while the TiffFile is open."""

    def __init__(self, path: Path, facts: Facts, image: TiffImage, plane: int) -> None:
        planes = [level[plane] for level in image.levels]
        self._levels = [[_Layer(page) for page in pages] for pages in planes]
        super().__init__(facts, [_tile_size(pages[0]) for pages in planes])
        self._order = list(image.ome.rgb_order if image.ome else range(3))
        self._bits = image.ome.significant_bits if image.ome else None
        self._descriptor: int | None = os.open(path, os.O_RDONLY)

    def decode(self, level: Level, tile: Box) -> Pixels | None:
        assert self._descriptor is not None
        layers = self._levels[level.index]
        row, column = tile.y // tile.height, tile.x // tile.width
        parts = [part for one in layers for part in one.decode(self._descriptor, row, column)]
        if not parts:
            return None
        if len(parts) < len(layers) * len(layers[0].spans):
            raise ValueError("a colour of the tile is missing")
        if len(layers) == 3:
            parts = [parts[channel] for channel in self._order]
        if len({part.shape for part in parts}) > 1:
            raise ValueError("the tile's colours differ in size")
        return self._as_rgb(parts[0] if len(parts) == 1 else cv2.merge(parts), layers[0])

    def stored(self, level: Level) -> NDArray[np.bool_]:
        sizes = np.concatenate([layer.spans[..., 1] for layer in self._levels[level.index]])
        return sizes.max(axis=0) > 0

    def close(self) -> None:
        super().close()
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _as_rgb(self, samples: np.ndarray, layer: "_Layer") -> Pixels:
        page = layer.page
        if layer.palette is not None:
            return layer.palette[samples[..., 0]]
        if page.bitspersample != 8:
            full = 2 ** min(self._bits or page.bitspersample, page.bitspersample) - 1
            samples = np.rint(np.minimum(samples * np.float32(255 / full), 255)).astype(np.uint8)
        if page.photometric == PHOTOMETRIC.SEPARATED:
            inks = Image.frombytes("CMYK", samples.shape[1::-1], samples[..., :4].tobytes())
            return np.asarray(inks.convert("RGB"))
        if page.photometric in _GREYS:
            rgb = samples if samples.shape[2] == 3 else np.repeat(samples[..., :1], 3, axis=2)
            rgb = 255 - rgb if page.photometric == PHOTOMETRIC.MINISWHITE else rgb
        elif layer.is_raw_ycbcr:
            rgb = cv2.cvtColor(np.take(samples, [0, 2, 1], axis=2), cv2.COLOR_YCrCb2RGB)
        else:
            rgb = samples[..., :3]
        if page.extrasamples[-1:] in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,)):
            alpha = samples[..., -1:] / np.float32(255)
            covered = rgb if page.extrasamples[-1] == EXTRASAMPLE.ASSOCALPHA else rgb * alpha
            return np.rint(np.minimum(covered + 255 * (1 - alpha), 255)).astype(np.uint8)
        return rgb


class _Layer:
    """One page's share of a level."""

    def __init__(self, page: TiffPage) -> None:
        _refuse_unknown(page)
        self.page, self._decode = page, page.decode
        separate = page.samplesperpixel if page.planarconfig == PLANARCONFIG.SEPARATE else 1
        self.spans = np.stack(
            [in_rows(part, size_of(page), _tile_size(page)) for part in _spans(page, separate)]
        )
        is_image_codec = page.compression in TIFF.IMAGE_COMPRESSIONS
        self.is_raw_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and (
            separate > 1 or not is_image_codec
        )
        colours = page.colormap if page.photometric == PHOTOMETRIC.PALETTE else None
        self.palette = None if colours is None else (colours.T >> 8).astype(np.uint8)

    def decode(self, descriptor: int, row: int, column: int) -> list[np.ndarray]:
        """Height × width × samples, for each separately stored colour that is there."""
        (_, rows, columns, _), parts = self.spans.shape, []
        for sample, (offset, size) in enumerate(self.spans[:, row, column].tolist()):
            if data := os.pread(descriptor, size, offset):
                parts.append(self._samples(data, (sample * rows + row) * columns + column))
        return parts

    def _samples(self, data: bytes, number: int) -> np.ndarray:
        page, tables = self.page, self.page.jpegtables
        # tifffile's JPEG decoder carries on past a flaw, with wrong pixels. simplejpeg does not.
        if page.compression == COMPRESSION.JPEG:
            stream = tables[:-2] + data[2:] if tables else data
            if page.is_tiled and page.bitspersample == 8 and page.samplesperpixel == 1:
                buffer = np.empty(page.tilewidth * page.tilelength, np.uint8)
                return simplejpeg.decode_jpeg(stream, "gray", buffer=buffer)
            if flaw := corruption(stream):
                raise ValueError(flaw)
        return np.asarray(self._decode(data, number, jpegtables=tables)[0])[0]


def grid_of(path: Path, plane: Plane) -> Grid | None:
    """For tiles of 8-bit colour that need only be decoded, which is what scanners write."""
    page = plane[0]
    if not page.is_tiled or page.shape[2:] != (3,) or page.bitspersample != 8:
        return None
    _refuse_unknown(page)
    spans = in_rows(_spans(page, 1)[0], size_of(page), _tile_size(page))
    stored = (path, page.tilewidth, page.tilelength, spans)
    if page.compression == COMPRESSION.JPEG:
        colours = _jpeg_colours(page)
        return Grid(*stored, colours, page.jpegtables) if colours else None
    if page.photometric != PHOTOMETRIC.RGB:
        return None
    decode = page.decode
    return Grid(
        *stored,
        None,
        decode_other=lambda *tile: np.asarray(decode(*tile)[0])[0],
        is_jpeg_2000=page.compression in _JPEG_2000,
    )


def fullest_tile(page: TiffPage) -> bytes:
    number = int(np.argmax(page.databytecounts))
    page.parent.filehandle.seek(page.dataoffsets[number])
    return page.parent.filehandle.read(page.databytecounts[number])


def _jpeg_colours(page: TiffPage) -> str | None:
    if page.photometric not in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        return None
    colours = "rgb" if page.photometric == PHOTOMETRIC.RGB else "ycbcr"
    # Bio-Formats tags whole JFIF pictures as RGB, where OpenSlide would believe the tag.
    if page.parent.is_ome and page.is_jfif:
        colours = "ycbcr"
    page.parent.filehandle.seek(page.dataoffsets[-1])
    last, tables = page.parent.filehandle.read(page.databytecounts[-1]), page.jpegtables
    try:
        *shape, _, subsampling = simplejpeg.decode_jpeg_header(
            tables[:-2] + last[2:] if tables else last
        )
    except ValueError:  # absent or corrupt, which reading it will tell
        return colours
    if shape != [page.tilelength, page.tilewidth]:  # some writers cut the tiles at the edge
        return None
    # RGB is never subsampled.
    return "ycbcr" if subsampling != "444" and page.is_jfif else colours


def _spans(page: TiffPage, parts: int) -> list[np.ndarray]:
    return np.split(np.column_stack([page.dataoffsets, page.databytecounts]), parts)


def _tile_size(page: TiffPage) -> tuple[int, int]:
    if page.is_tiled:
        return page.tilewidth, page.tilelength
    return page.imagewidth, page.rowsperstrip


def _refuse_unknown(page: TiffPage) -> None:
    if page.compression not in TIFF.DECOMPRESSORS:
        codec = getattr(page.compression, "name", page.compression)
        raise unsupported(f"TIFF with the compression {codec}")
    if page.photometric not in (*_COLOURS, *_GREYS):
        colours = getattr(page.photometric, "name", page.photometric)
        raise unsupported(f"TIFF with the colour space {colours}")
    if page.dtype is None or page.dtype.kind not in "ub" or page.dtype.itemsize > 2:
        raise unsupported(f"TIFF with samples of the type {page.dtype}")
    if page.imagedepth > 1:
        raise unsupported("TIFF with several planes in one directory")
    if page.is_subsampled and page.compression not in TIFF.IMAGE_COMPRESSIONS:
        raise unsupported("TIFF with subsampled colours that are not JPEG")
