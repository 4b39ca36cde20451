"""Which files of a folder make up each DICOM slide."""

import functools
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from stainqc.slide.reading.unsupported import is_machine_fault

_MAGIC, _MAGIC_OFFSET = b"DICM", 128
_SERIES_TAG = 0x0020000E
_COMPANION_FLAVOURS = ("LABEL", "OVERVIEW", "THUMBNAIL", "LOCALIZER")
DICOM_EXTENSIONS = (".dcm", ".dicom")

Role: TypeAlias = Literal["level", "companion", "no picture"]


@dataclass(frozen=True)
class Series:
    files: tuple[str, ...]
    levels: tuple[str, ...]
    """Those of the files that hold the scan, rather than the label or the macro image."""


def may_be_dicom(name: str) -> bool:
    """Besides .dcm, scanners use no extension at all, or a UID, which ends in digits."""
    extension = os.path.splitext(name)[1].lower()  # noqa: PTH122  (asked of every file in an inbox)
    return extension in DICOM_EXTENSIONS or (
        (not extension or extension[1:].isdigit()) and name.upper() != "DICOMDIR"
    )


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(_MAGIC_OFFSET + 4)[_MAGIC_OFFSET:] == _MAGIC


def group_series(folder: Path, names: Iterable[str]) -> list[Series]:
    """A .dcm file whose header cannot be read is a series of its own, so that it gets a report.

    So is an annotation or a report, which has no levels. Adding one does not change its slide.
    """
    groups: dict[str, dict[str, Role]] = {}
    for name in sorted(names):
        try:
            found = series_and_role(folder / name)
        except OSError:
            found = None
        if found or name.lower().endswith(DICOM_EXTENSIONS):
            series, role = found or ("", "level")
            groups.setdefault(series or f"/{name}", {})[name] = role
    return [
        Series(tuple(group), tuple(name for name, role in group.items() if role == "level"))
        for group in groups.values()
    ]


def series_and_role(path: Path) -> tuple[str, Role] | None:
    """None for a file that is not DICOM."""
    status = path.stat()
    return _series_and_role(path, status.st_size, status.st_ctime_ns)


@functools.lru_cache(maxsize=2**16)
def _series_and_role(path: Path, size: int, changed_ns: int) -> tuple[str, Role] | None:
    if size <= _MAGIC_OFFSET or not is_dicom(path):
        return None
    from pydicom.config import disable_value_validation  # slow to import, and few labs need it
    from pydicom.filereader import read_partial
    from pydicom.uid import UID

    # Validation would print the header's values in warnings.
    with path.open("rb") as file, disable_value_validation():
        try:
            header = read_partial(file, stop_when=lambda tag, *_: tag > _SERIES_TAG)
            kind = UID(header.file_meta.get("MediaStorageSOPClassUID") or header.SOPClassUID)
            # A class that pydicom does not know may be a slide, and so it gets a report.
            if kind.type == "SOP Class" and "Image Storage" not in kind.name:
                return "", "no picture"
            is_level = set(header.get("ImageType") or ()).isdisjoint(_COMPANION_FLAVOURS)
            return str(header.get("SeriesInstanceUID", "")), "level" if is_level else "companion"
        except Exception as error:  # a broken header raises nearly anything
            if is_machine_fault(error):
                raise
            return "", "level"
