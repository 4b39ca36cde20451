"""The files that make up a slide, for the formats that have several."""

import configparser
import os
from pathlib import Path

from stainqc.errors import DamagedSlide, UnsupportedSlide
from stainqc.slide.formats.dicom.series import group_series, may_be_dicom
from stainqc.slide.reading.reader import Reader, added_readers

MIRAX, MIRAX_INDEX = ".mrxs", "Slidedat.ini"
HAMAMATSU_INDEXES = (".vms", ".vmu")
# A MIRAX slide has a few dozen files, and its index a few hundred kilobytes.
MAX_FILES = 10_000
_MAX_INDEX_BYTES = 16 * 2**20


def may_have_parts(name: str) -> bool:
    """By its name alone, which cannot tell of a DICOM series."""
    return name.lower().endswith((MIRAX, *HAMAMATSU_INDEXES)) or bool(_readers_with_parts(name))


def _readers_with_parts(name: str) -> list[Reader]:
    return [
        reader
        for reader in added_readers()
        if type(reader).parts is not Reader.parts and name.lower().endswith(reader.extensions)
    ]


def parts_of(path: Path) -> list[Path]:
    """The slide's own file and whichever of its other files are there."""
    for reader in _readers_with_parts(path.name):
        try:
            if reader.recognises(path):
                return [path, *(part for part in reader.parts(path) if os.path.isfile(part))]
        except Exception:  # one half-copied file must not end a search, and its job will report it
            return [path]
    if path.suffix.lower() == MIRAX:
        folder = path.with_suffix("")
        return [path, *(sorted(folder.glob("[!.]*")) if folder.is_dir() else ())]
    if path.suffix.lower() in HAMAMATSU_INDEXES:
        try:
            return [path, *(part for part in named_parts(path) if part.is_file())]
        except (DamagedSlide, UnsupportedSlide):
            return [path]
    if may_be_dicom(path.name):
        with os.scandir(path.parent) as entries:
            names = [entry.name for entry in entries if may_be_dicom(entry.name)]
        for series in group_series(path.parent, (name for name in names if name[0] != ".")):
            if path.name in series.files:
                return [path.with_name(name) for name in series.files]
    return [path]


def named_parts(path: Path) -> list[Path]:
    """The files that a MIRAX or Hamamatsu slide's index says it has."""
    if path.suffix.lower() == MIRAX:
        index = path.with_suffix("") / MIRAX_INDEX
        if not index.is_file():
            return [index]
        keys: tuple[str, ...] = ("file_", "indexfile")
    elif path.suffix.lower() in HAMAMATSU_INDEXES:
        index, keys = path, ("imagefile", "mapfile", "macroimage", "optimisationfile")
    else:
        return []
    names = [
        value
        for section in read_index(index).values()
        for key, value in section.items()
        if key.startswith(keys) and key != "file_count" and value
    ]
    if len(names) > MAX_FILES:
        raise UnsupportedSlide(f"The slide has {len(names):,} files; the limit is {MAX_FILES:,}.")
    # OpenSlide would follow such a name to any file on the machine.
    if any(Path(name).name != name or "\0" in name for name in names):
        raise DamagedSlide(f"{index.name} names a file outside the slide's folder.")
    return [index.parent / name for name in names]


def read_index(path: Path) -> configparser.ConfigParser:
    if path.stat().st_size > _MAX_INDEX_BYTES:
        raise UnsupportedSlide(f"{path.name} is over the limit of {_MAX_INDEX_BYTES // 2**20} MB.")
    index = configparser.ConfigParser(delimiters="=", strict=False, interpolation=None)
    try:
        index.read_string(path.read_text("utf-8-sig", "surrogateescape"))
    except configparser.MissingSectionHeaderError:
        raise DamagedSlide(f"{path.name} is not a slide's index file.") from None
    except configparser.Error:
        pass  # the good lines have been read, and whether the rest matter is OpenSlide's to say
    return index
