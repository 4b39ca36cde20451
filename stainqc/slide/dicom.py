"""DICOM slides, which are a series of files in one folder."""

import functools
import os
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from stainqc.errors import DamagedSlide

_MAGIC, _MAGIC_OFFSET = b"DICM", 128
_SERIES_TAG, _PIXEL_DATA_TAG = 0x0020000E, b"\xe0\x7f\x10\x00"
_ITEM, _END_OF_ITEMS = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
_UNDEFINED_LENGTH = 0xFFFFFFFF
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
    from pydicom.filereader import read_partial  # slow to import, and few labs need it

    with path.open("rb") as file:
        try:
            header = read_partial(file, stop_when=lambda tag, *_: tag > _SERIES_TAG)
            flavours = set(header.get("ImageType") or ())
            return str(header.get("SeriesInstanceUID", "")), flavours.isdisjoint(
                _COMPANION_FLAVOURS
            )
        except Exception:  # a broken header raises nearly anything
            return "", True


def check_dicom(path: Path) -> None:
    from pydicom import dcmread

    with path.open("rb") as file:
        try:
            dcmread(file, stop_before_pixels=True, specific_tags=[_SERIES_TAG])
            whole = _pixels_are_whole(file)
        except Exception:  # as above
            whole = False
    if not whole:
        raise DamagedSlide(f"The DICOM file {path.name} is truncated or incomplete.")


def _pixels_are_whole(file: BinaryIO) -> bool:
    size = os.fstat(file.fileno()).st_size
    tag, kind, length = struct.unpack("<4s4sI", file.read(12))
    if tag != _PIXEL_DATA_TAG:
        return False
    if kind[:2] not in (b"OB", b"OW"):  # implicit types: the length follows the tag
        return file.tell() - 4 + int.from_bytes(kind, "little") <= size
    if length != _UNDEFINED_LENGTH:
        return file.tell() + length <= size
    while True:
        tag, length = struct.unpack("<4sI", file.read(8))
        if tag != _ITEM:
            return tag == _END_OF_ITEMS
        file.seek(length, os.SEEK_CUR)
