"""The DICOM that OpenSlide refuses: other colours and codecs, and focal planes."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from pydicom.pixels.processing import convert_color_space
from pydicom.uid import JPEG2000TransferSyntaxes, JPEGExtended12Bit
from wsidicom.file import WsiDicomFileSource
from wsidicom.geometry import Point
from wsidicom.instance import WsiDicomImageData
from wsidicom.instance.tile_index import SparseTileIndex

from stainqc.errors import StainQCError, UnsupportedSlide
from stainqc.geometry import Box, Pixels
from stainqc.slide.jpeg import decode_tile, says_rgb
from stainqc.slide.reading.direct import DirectTiles
from stainqc.slide.reading.limits import check_size, check_tiles
from stainqc.slide.reading.source import Facts, Level, Source
from stainqc.slide.reading.tiled import TiledSource
from stainqc.slide.reading.unsupported import FLUORESCENCE, is_machine_fault, unsupported

from .facts import facts_of
from .instance import JPEG_BASELINE, JPEG_COLOURS, Instance

_REQUIRED = ("ImageType", "TotalPixelMatrixColumns", "TotalPixelMatrixRows", "StudyInstanceUID")


class DicomTiles(TiledSource):
    def __init__(
        self, files: WsiDicomFileSource, facts: Facts, layers: list["_Layer"], path: str
    ) -> None:
        super().__init__(facts, [data.tile_size.to_tuple() for data, _ in layers])
        self._files, self._layers, self._path = files, layers, path

    def decode(self, level: Level, tile: Box) -> Pixels | None:
        data, z = self._layers[level.index]
        place = Point(tile.x // tile.width, tile.y // tile.height), z, self._path
        if data.is_sparse(*place):
            return None
        colours = JPEG_COLOURS.get(data.photometric_interpretation)
        try:
            # wsidicom's JPEG decoder carries on past a flaw, with wrong pixels.
            if colours and data.transfer_syntax == JPEG_BASELINE:
                stream = data.get_encoded_tile(*place)
                rgb = colours == "rgb" or says_rgb(stream)
                return decode_tile(stream, tile.width, tile.height, rgb=rgb)
            return _as_rgb(data, data.get_decoded_tile(*place, cache=False))
        except Exception as error:  # each of its codecs has errors of its own
            if is_machine_fault(error):
                raise
            raise ValueError("the frame cannot be decoded") from error

    def stored(self, level: Level) -> NDArray[np.bool_]:
        stored, (data, z) = super().stored(level), self._layers[level.index]
        if isinstance(data.tiles, SparseTileIndex):
            for row, column in np.ndindex(stored.shape):
                stored[row, column] = not data.is_sparse(Point(column, row), z, self._path)
        return stored

    def close(self) -> None:
        super().close()
        self._files.close()


_Layer = tuple[WsiDicomImageData, float]
"""A level's frames, and the focal plane to take from them."""


def open_with_wsidicom(instances: list[Instance], plane: int) -> Source:
    """`instances` are the series' levels, finest first. No label is among them."""
    base = instances[0]
    check_size(*base.size)
    check_tiles(*base.tile, base.full_count or 0)
    own = [one for one in instances if one.is_level_of(base)]
    files = None
    try:
        facts = facts_of(base, scans=1 + (len(own) < len(instances)))
        files = WsiDicomFileSource.open([one.path for one in own])
        return _source(files, own, facts, plane)
    except Exception as error:
        if files:
            files.close()
        if isinstance(error, StainQCError) or is_machine_fault(error):
            raise
        # The message could quote the header, and so the patient.
        raise _refused(base) from error


def _source(files: WsiDicomFileSource, own: list[Instance], facts: Facts, plane: int) -> Source:
    by_size: dict[tuple[int, int], list[WsiDicomImageData]] = {}
    for instance in sorted(files.level_instances, key=lambda one: -one.size.width):
        assert isinstance(instance.image_data, WsiDicomImageData)
        by_size.setdefault(instance.size.to_tuple(), []).append(instance.image_data)
    finest = by_size[own[0].size]
    paths = sorted({path for data in finest for path in data.optical_paths})
    if finest[0].samples_per_pixel == 1 and (finest[0].bits > 8 or len(paths) > 1):
        raise UnsupportedSlide(FLUORESCENCE)
    by_size = {
        size: [data for data in level if paths[0] in data.optical_paths]
        for size, level in by_size.items()
    }
    # Two pictures at one depth are two scans.
    depths = [z for data in by_size[own[0].size] for z in data.focal_planes]
    z = sorted(set(depths))[plane]
    layers = {size: _nearest(level, z) for size, level in by_size.items() if level}
    # wsidicom drops a file that it cannot match with the others.
    listed = {
        one.header.get("ConcatenationUID") or one.path for one in own if one.size == own[0].size
    }
    others = len(listed) - len(finest) + len(paths) - 1 + max(map(depths.count, depths)) - 1
    facts = replace(
        facts,
        levels=tuple(Level(index, *size) for index, size in enumerate(layers)),
        planes=len(set(depths)),
        scans=facts.scans + others,
    )
    grids = [grid for one in own if (grid := one.grid())]
    if len(grids) == len(own) == len(layers):
        files.close()
        return DirectTiles(facts, grids)
    return DicomTiles(files, facts, list(layers.values()), paths[0])


def _nearest(level: list[WsiDicomImageData], z: float) -> _Layer:
    """A reduced level may have fewer planes than the finest."""
    layers = [(data, depth) for data in level for depth in data.focal_planes]
    return min(layers, key=lambda layer: abs(layer[1] - z))


def _as_rgb(data: WsiDicomImageData, pixels: np.ndarray) -> Pixels:
    if pixels.ndim == 2:
        return np.dstack([pixels] * 3)
    # JPEG and JPEG 2000 decoders give RGB. The others give the samples as they are stored.
    converted = data.transfer_syntax in (*JPEG2000TransferSyntaxes, JPEGExtended12Bit)
    if data.photometric_interpretation.startswith("YBR_FULL") and not converted:
        return convert_color_space(pixels, "YBR_FULL", "RGB")
    return pixels


def _refused(base: Instance) -> UnsupportedSlide:
    colours = base.header.get("PhotometricInterpretation")
    syntax = base.header.file_meta.TransferSyntaxUID.name
    missing = [keyword for keyword in _REQUIRED if keyword not in base.header]
    cause = f"has no {missing[0]}" if missing else "neither OpenSlide nor wsidicom accepts"
    return unsupported(f"This DICOM slide ({syntax}, {colours}), which {cause},")
