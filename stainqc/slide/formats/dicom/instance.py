"""One file of a DICOM slide: its header, where its frames lie, and whether it is whole."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from stainqc.errors import DamagedSlide, StainQCError
from stainqc.slide.jpeg import says_rgb
from stainqc.slide.reading.acquisition import DICOM_KEYWORDS
from stainqc.slide.reading.grid import Grid, in_rows
from stainqc.slide.reading.unsupported import is_machine_fault, unsupported

if TYPE_CHECKING:
    from pydicom import Dataset

PIXEL_DATA_TAG = b"\xe0\x7f\x10\x00"
ITEM, END_OF_ITEMS = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
UNDEFINED_LENGTH = 0xFFFFFFFF
_TAGS = ["Rows", "Columns", "TotalPixelMatrixRows", "TotalPixelMatrixColumns", "NumberOfFrames"]
_TAGS += ["PhotometricInterpretation", "DimensionOrganizationType", "OpticalPathSequence"]
_TAGS += ["TotalPixelMatrixFocalPlanes", "NumberOfOpticalPaths", "SOPClassUID"]
_TAGS += ["SharedFunctionalGroupsSequence", "ImageType", "StudyInstanceUID"]
_TAGS += ["ConcatenationUID", "InConcatenationNumber", "InConcatenationTotalNumber"]
_TAGS += DICOM_KEYWORDS
_WHOLE_SLIDE = "1.2.840.10008.5.1.4.1.1.77.1.6"
_MIN_LEVEL_STEP = 1.1
JPEG_BASELINE = "1.2.840.10008.1.2.4.50"
JPEG_COLOURS = {"RGB": "rgb", "YBR_FULL_422": "ycbcr", "YBR_FULL": "ycbcr"}


@dataclass(frozen=True)
class Instance:
    path: Path
    header: "Dataset"
    frames: list[tuple[int, int]]
    """The offset and size of each, if they are compressed."""

    @classmethod
    def read(cls, path: Path) -> "Instance":
        """Raises DamagedSlide if a frame is not whole."""
        from pydicom import dcmread

        with path.open("rb") as file:
            try:
                header = dcmread(file, stop_before_pixels=True, specific_tags=_TAGS)
                list(header)  # parses each value, which pydicom otherwise leaves until its use
                syntax = header.file_meta.TransferSyntaxUID
                if syntax.is_transfer_syntax and (
                    syntax.is_deflated or not syntax.is_little_endian
                ):
                    raise unsupported(f"DICOM in the transfer syntax {syntax.name}")
                frames = _frames(file)
                if (kind := header.SOPClassUID) != _WHOLE_SLIDE:
                    raise unsupported(f"DICOM that is no whole slide, but {kind.name},")
                return cls(path, header, frames)
            except Exception as error:  # a broken header raises nearly anything
                if isinstance(error, StainQCError) or is_machine_fault(error):
                    raise
                raise DamagedSlide(
                    f"The DICOM file {path.name} is truncated or incomplete."
                ) from error

    def number(self, keyword: str, default: int = 1) -> int:
        try:
            return int(self.header.get(keyword) or default)
        except (TypeError, ValueError) as error:
            raise DamagedSlide(f"The DICOM file {self.path.name} has a corrupt header.") from error

    @property
    def size(self) -> tuple[int, int]:
        return self.number("TotalPixelMatrixColumns", 0), self.number("TotalPixelMatrixRows", 0)

    @property
    def tile(self) -> tuple[int, int]:
        return self.number("Columns"), self.number("Rows")

    @property
    def layers(self) -> int:
        """How many pictures lie over each other: focal planes, and optical paths."""
        return self.number("TotalPixelMatrixFocalPlanes") * self.number("NumberOfOpticalPaths")

    @property
    def full_count(self) -> int | None:
        """The frames of its whole level, if every tile has one."""
        if self.header.get("DimensionOrganizationType") != "TILED_FULL":
            return None
        (width, height), (tile_width, tile_height) = self.size, self.tile
        return -(-width // tile_width) * -(-height // tile_height) * self.layers or None

    @property
    def mpp_xy(self) -> tuple[float, float] | None:
        try:
            (measures,) = self.header.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence
            down, across = measures.PixelSpacing
            return 1000 * float(across), 1000 * float(down)
        except Exception:  # absent, or corrupt inside the sequence
            return None

    def is_level_of(self, base: "Instance") -> bool:
        """Else it shows another part of the glass. Levels may be padded to whole tiles."""
        if not (own := self.mpp_xy) or not (finest := base.mpp_xy) or self.size == base.size:
            return True
        step = own[0] / finest[0] if finest[0] else 0
        gaps = np.abs(np.multiply(self.size, step) - base.size)
        return step > _MIN_LEVEL_STEP and bool((gaps <= np.multiply(self.tile, step)).all())

    def grid(self) -> Grid | None:
        """If it is a JPEG frame for each tile, in order."""
        colours = JPEG_COLOURS.get(str(self.header.get("PhotometricInterpretation")))
        is_jpeg = self.header.file_meta.TransferSyntaxUID == JPEG_BASELINE
        if not (is_jpeg and colours and self.layers == 1 and len(self.frames) == self.full_count):
            return None
        with self.path.open("rb") as file:
            first = os.pread(file.fileno(), *self.frames[0][::-1])
        # Converters write YBR_FULL over frames that they copied from an RGB scan.
        if self.header.PhotometricInterpretation == "YBR_FULL" and says_rgb(first):
            colours = "rgb"
        return Grid(self.path, *self.tile, in_rows(self.frames, self.size, self.tile), colours)


def _frames(file: BinaryIO) -> list[tuple[int, int]]:
    tag, kind, length = struct.unpack("<4s4sI", file.read(12))
    if tag != PIXEL_DATA_TAG:
        raise ValueError("no pixels")
    if kind[:2] not in (b"OB", b"OW"):  # implicit types: the length follows the tag
        length = int.from_bytes(kind, "little") - 4
    if length != UNDEFINED_LENGTH:
        if file.tell() + length > os.fstat(file.fileno()).st_size:
            raise ValueError("cut short")
        return []
    items, offset = [], file.tell()
    while (item := struct.unpack("<4sI", os.pread(file.fileno(), 8, offset)))[0] == ITEM:
        items.append((offset + 8, item[1]))
        offset += 8 + item[1]
    if item[0] != END_OF_ITEMS:
        raise ValueError("a gap")
    return items[1:]  # the first is a table of offsets, which may be empty
