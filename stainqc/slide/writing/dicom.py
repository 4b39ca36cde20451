"""A whole-slide series, a file a level. Frames are streamed, since a level can outgrow memory."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from pydicom import dcmwrite

from stainqc.slide.formats.dicom.instance import (
    END_OF_ITEMS,
    ITEM,
    PIXEL_DATA_TAG,
    UNDEFINED_LENGTH,
)
from stainqc.slide.slide import Slide

from .dicom_header import Series, header_of
from .jpeg_levels import JpegLevel

# A frame may gain shared tables and a marker, or be an absent one's background.
_MOST_BYTES_ADDED = 2048


def write_dicom(folder: Path, slide: Slide, levels: Sequence[JpegLevel], series: Series) -> None:
    folder.mkdir()
    for each in levels:
        stored_bytes = int(each.source.sizes(each.level).sum())
        with (folder / f"level-{each.level.index}.dcm").open("wb", buffering=2**20) as file:
            dcmwrite(file, header_of(slide, series, each, stored_bytes), enforce_file_format=True)
            most_bytes = stored_bytes + each.tile_count * (
                _MOST_BYTES_ADDED + each.tile_size**2 // 8
            )
            _write_frames(file, each, with_offsets=most_bytes < 2**32)


def _write_frames(file: BinaryIO, each: JpegLevel, *, with_offsets: bool) -> None:
    """The table of offsets holds 32 bits for each, and may be empty."""
    table_bytes = 4 * each.tile_count * with_offsets
    file.write(PIXEL_DATA_TAG + b"OB\0\0" + struct.pack("<I", UNDEFINED_LENGTH))
    file.write(ITEM + struct.pack("<I", table_bytes))
    table_at, offsets = file.tell(), [0]
    file.write(bytes(table_bytes))
    for stream in each.streams():
        padding = b"\0" * (len(stream) % 2)
        item = b"".join((ITEM, struct.pack("<I", len(stream) + len(padding)), stream, padding))
        offsets.append(offsets[-1] + file.write(item))
    file.write(END_OF_ITEMS + bytes(4))
    if with_offsets:
        file.seek(table_at)
        file.write(struct.pack(f"<{each.tile_count}I", *offsets[:-1]))
