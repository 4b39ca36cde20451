"""The slides in a folder, each with the files that belong to it."""

import os
from collections import deque
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stainqc.pipeline.report import (
    ANNOTATIONS_FILE,
    HISTOQC_FOLDER,
    LOCK_FILE,
    OVERVIEW_FILE,
    REPORT_FILE,
)
from stainqc.slide.formats.dicom.series import group_series, may_be_dicom
from stainqc.slide.formats.extensions import PLAIN, slide_extensions
from stainqc.slide.formats.parts import MIRAX, MIRAX_INDEX, may_have_parts, parts_of

from .companions import is_companion
from .names import is_hidden, split_extension

_RESULT_FOLDER = {REPORT_FILE, OVERVIEW_FILE, ANNOTATIONS_FILE}


@dataclass
class Listing:
    """One folder. It holds names only, since an archive may have a million of them."""

    slides: set[str] = field(default_factory=set)
    series: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The files of each DICOM slide."""
    no_slides: set[str] = field(default_factory=set)
    """DICOM files that belong to no slide: a lone label, an annotation or a report."""
    sidecars: dict[str, tuple[str, ...]] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    linked_folders: list[str] = field(default_factory=list)
    is_result: bool = False
    """It is a slide's result folder, whose pictures are not slides."""


def list_folder(
    folder: Path, endings: Sequence[str] = (), known: Container[str] | None = None
) -> Listing:
    """`endings` are those of sidecars. `known` is given for an inbox: the names that its slides
    have so far, one of which a DICOM series keeps.
    """
    listing, files = Listing(), set()
    with os.scandir(folder) as entries:
        for entry in entries:
            if is_hidden(entry.name):
                continue
            try:
                if entry.is_file():
                    files.add(entry.name)
                elif entry.is_dir():
                    kind = listing.linked_folders if entry.is_symlink() else listing.folders
                    kind.append(entry.name)
            except OSError:  # a link that leads to itself
                continue
    if files >= _RESULT_FOLDER or MIRAX_INDEX in files:
        return Listing(is_result=files >= _RESULT_FOLDER)
    if HISTOQC_FOLDER in listing.folders and (folder / LOCK_FILE).exists():
        listing.folders.remove(HISTOQC_FOLDER)
    listing.slides = _single_files(folder, files, in_inbox=known is not None)
    for series in group_series(folder, filter(may_be_dicom, files - listing.slides)):
        if series.levels:
            name = next((name for name in series.levels if name in (known or ())), series.levels[0])
            listing.slides.add(name)
            listing.series[name] = series.files
        else:
            listing.no_slides.update(series.files)
    if sidecars := {name for name in files if name.endswith(tuple(endings))}:
        for name in listing.slides:
            stems = (name, split_extension(name)[0])
            if own := [stem + end for stem in stems for end in endings if stem + end in sidecars]:
                listing.sidecars[name] = tuple(own)
    return listing


def walk(root: Path, look: Callable[[str], Listing | None]) -> Iterator[str]:
    """Calls `look` on each folder under `root` once, however links loop, and then yields it."""
    real, linked = deque([""]), deque[str]()
    visited = set()
    while real or linked:
        # Links come last, so that a slide keeps its real name when someone adds one.
        folder = (real or linked).popleft()
        try:
            status = (root / folder).stat()
        except OSError:
            continue
        identity = (status.st_dev, status.st_ino) if status.st_ino else (root / folder).resolve()
        if identity not in visited:
            visited.add(identity)
            if listing := look(folder):
                real.extend(join(folder, name) for name in sorted(listing.folders))
                linked.extend(join(folder, name) for name in sorted(listing.linked_folders))
            yield folder


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _single_files(folder: Path, files: set[str], *, in_inbox: bool) -> set[str]:
    slides, scans, parts = set[str](), set[str](), set[str]()
    extensions = slide_extensions()
    for name in files:
        stem, extension = split_extension(name)
        if extension in extensions:
            slides.add(name)
            if extension not in PLAIN:
                scans.update((name.lower(), stem.lower()))
            if extension != MIRAX and may_have_parts(name):
                own = parts_of(folder / name)[1:]
                parts.update(part.name for part in own if part.parent == folder)
    return {
        name for name in slides - parts if not is_companion(folder, name, scans, in_inbox=in_inbox)
    }
