"""DICOM slides, which are a series of files in one folder."""

import functools
import os
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from stainqc.errors import DamagedSlide

if TYPE_CHECKING:
    from pydicom import Dataset

_MAGIC, _MAGIC_OFFSET = b"DICM", 128
_SERIES_TAG, _PIXEL_DATA_TAG = 0x0020000E, b"\xe0\x7f\x10\x00"
_ITEM, _END_OF_ITEMS = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
_UNDEFINED_LENGTH = 0xFFFFFFFF
_LAYOUT_TAGS = ["Rows", "Columns", "TotalPixelMatrixRows", "TotalPixelMatrixColumns"]
_LAYOUT_TAGS += ["PhotometricInterpretation", "DimensionOrganizationType"]
_COMPANION_FLAVOURS = ("LABEL", "OVERVIEW", "THUMBNAIL")


@dataclass(frozen=True)
class Series:
    files: tuple[str, ...]
    levels: tuple[str, ...]
    """Those of the files that hold the scan, rather than the label or the macro image."""


def may_be_dicom(name: str) -> bool:
    """Besides .dcm, scanners use no extension at all, or a UID, which ends in digits."""
    extension = os.path.splitext(name)[1].lower()  # noqa: PTH122  (asked of every file in an inbox)
    return extension in (".dcm", ".dicom") or (
        (not extension or extension[1:].isdigit()) and name.upper() != "DICOMDIR"
    )


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(_MAGIC_OFFSET + 4)[_MAGIC_OFFSET:] == _MAGIC


def group_series(folder: Path, names: Iterable[str]) -> list[Series]:
    """A .dcm file whose header cannot be read is a series of its own, so that it gets a report."""
    groups: dict[str, dict[str, bool]] = {}
    for name in sorted(names):
        try:
            status = (folder / name).stat()
            header = _header(folder / name, status.st_size, status.st_ctime_ns)
        except OSError:
            header = None
        if header or name.lower().endswith((".dcm", ".dicom")):
            series, is_level = header or ("", True)
            groups.setdefault(series or f"/{name}", {})[name] = is_level
    return [
        Series(tuple(group), tuple(name for name, is_level in group.items() if is_level))
        for group in groups.values()
    ]


@functools.lru_cache(maxsize=2**16)
def _header(path: Path, size: int, changed_ns: int) -> tuple[str, bool] | None:
    if size <= _MAGIC_OFFSET or not is_dicom(path):
        return None
    from pydicom.config import disable_value_validation  # slow to import, and few labs need it
    from pydicom.filereader import read_partial

    # Validation would print the header's values in warnings.
    with path.open("rb") as file, disable_value_validation():
        try:
            header = read_partial(file, stop_when=lambda tag, *_: tag > _SERIES_TAG)
            flavours = set(header.get("ImageType") or ())
            return str(header.get("SeriesInstanceUID", "")), flavours.isdisjoint(
                _COMPANION_FLAVOURS
            )
        except Exception:  # a broken header raises nearly anything
            return "", True


def read_frames(path: Path) -> tuple["Dataset", list[tuple[int, int]]]:
    """The header, and the offset and size of each compressed frame. Raises if any is not whole."""
    from pydicom import dcmread

    with path.open("rb") as file:
        try:
            header = dcmread(file, stop_before_pixels=True, specific_tags=_LAYOUT_TAGS)
            return header, _frames(file)
        except Exception as error:  # as above
            raise DamagedSlide(f"The DICOM file {path.name} is truncated or incomplete.") from error


def _frames(file: BinaryIO) -> list[tuple[int, int]]:
    tag, kind, length = struct.unpack("<4s4sI", file.read(12))
    if tag != _PIXEL_DATA_TAG:
        raise ValueError("no pixels")
    if kind[:2] not in (b"OB", b"OW"):  # implicit types: the length follows the tag
        length = int.from_bytes(kind, "little") - 4
    if length != _UNDEFINED_LENGTH:
        if file.tell() + length > os.fstat(file.fileno()).st_size:
            raise ValueError("cut short")
        return []
    items, offset = [], file.tell()
    while (item := struct.unpack("<4sI", os.pread(file.fileno(), 8, offset)))[0] == _ITEM:
        items.append((offset + 8, item[1]))
        offset += 8 + item[1]
    if item[0] != _END_OF_ITEMS:
        raise ValueError("a gap")
    return items[1:]  # the first is a table of offsets, which may be empty
