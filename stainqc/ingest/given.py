"""The slides among the files and folders that a person names."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from stainqc.errors import UsageError
from stainqc.pipeline.report import REPORT_FILE
from stainqc.slide.parts import MIRAX

from .listing import Listing, join, list_folder, walk
from .names import SLIDE_EXTENSIONS, is_hidden, split_extension
from .sighting import Sighting
from .signature import signature_of, stamp_of


@dataclass(frozen=True)
class Given:
    root: Path
    whole_folder: bool
    sightings: list[Sighting]


def find_given(paths: Iterable[Path], endings: Sequence[str]) -> list[Given]:
    """Each slide once, however often it is named. Companions are left out."""
    folders, files = [], []
    for path in paths:
        if not path.exists():
            raise UsageError(f"There is no file or folder {path}.")
        mirax = path.parent / f"{path.name}{MIRAX}"
        if path.is_dir() and not mirax.is_file():
            folders.append(path.resolve())
        else:
            files.append(path.parent.resolve() / (mirax.name if path.is_dir() else path.name))
    roots = [root for root in dict.fromkeys(folders) if not set(root.parents) & set(folders)]
    loose: dict[Path, list[str]] = {}
    for file in files:
        if not set(file.parents) & set(roots):
            loose.setdefault(file.parent, []).append(file.name)
    try:
        return [
            *(Given(root, True, list(_in_folder(root, endings))) for root in roots),
            *(Given(root, False, list(_named(root, own, endings))) for root, own in loose.items()),
        ]
    except OSError as error:
        raise UsageError(f"{error.filename} cannot be read: {error.strerror}.") from error


def _in_folder(root: Path, endings: Sequence[str]) -> Iterator[Sighting]:
    look = functools.lru_cache(1)(lambda folder: list_folder(root / folder, endings))
    for folder in walk(root, look):
        for name in sorted(look(folder).slides):
            yield _sighting(root, folder, name, look(folder))


def _named(root: Path, names: Iterable[str], endings: Sequence[str]) -> Iterator[Sighting]:
    listing = list_folder(root, endings)
    series = {part: name for name, parts in listing.series.items() for part in parts}
    for name in dict.fromkeys(series.get(name, name) for name in names):
        if name in listing.slides or _is_meant(root / name, listing, endings):
            yield _sighting(root, "", name, listing)


def _is_meant(path: Path, listing: Listing, endings: Sequence[str]) -> bool:
    """For a file that a search would pass over: `run scans/*` names companions too."""
    extension = split_extension(path.name)[1]
    if extension in SLIDE_EXTENSIONS:
        return is_hidden(path.name) or (path.parent / REPORT_FILE).exists()
    return extension not in _COMPANION_EXTENSIONS and not path.name.endswith(tuple(endings))


_COMPANION_EXTENSIONS = {
    ".xml",
    ".json",
    ".geojson",
    ".ndpa",
    ".ini",
    ".dat",
    ".opt",
    ".db",
    ".md5",
}
_COMPANION_EXTENSIONS |= {".txt", ".csv", ".tsv", ".md", ".log", ".toml", ".dcm", ".qpdata", ".ngr"}


def _sighting(root: Path, folder: str, name: str, listing: Listing) -> Sighting:
    stamp = stamp_of(str(root / folder), name, listing)
    return Sighting(join(folder, name), stamp, signature_of(root / folder / name))


def slide_files(paths: Iterable[Path]) -> list[Path]:
    """The slides and images among these files and under these folders, as `run` finds them."""
    found = find_given(paths, ())
    return [given.root / sighting.path for given in found for sighting in given.sightings]
