"""Which of the given slides a person means by a name or a path in a table."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from .given import Given
from .names import split_extension

_SAME_FILE = 10_000
_ROOTED = re.compile(r"/|[A-Za-z]:/")


class SlideFinder:
    """A name may lack its folders or its extension, and differ in letter case."""

    def __init__(self, found: Iterable[Given]) -> None:
        self._depths: dict[Path, int] = {}
        """How many parts each slide's path has under the folder that was given."""
        self._by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for given in found:
            for event in given.events:
                file = given.root / event.path
                self._depths[file] = len(Path(event.path).parts)
                *folders, name = _folded(file.as_posix())
                for last in {name, split_extension(name)[0]}:
                    for start in range(len(folders) + 1):
                        self._by_ending[*folders[start:], last].append(file)
        self.count = len(self._depths)

    def find(self, name: str, base: Path) -> tuple[int, list[Path]]:
        """How closely the name fits, and the slides that it fits so. It may start at `base`."""
        name = name.replace("\\", "/")
        if "/" in name and "\0" not in name and os.path.isfile(file := base / name):
            file = file.parent.resolve() / file.name
            if file in self._depths:
                return _SAME_FILE, [file]
            if _ROOTED.match(name):
                return 0, []
        parts = _folded(name)
        # A whole path from another machine starts elsewhere, but ends as the slide's does.
        for start in range(len(parts) if _ROOTED.match(name) else 1):
            ending = parts[start:]
            files = self._by_ending.get(ending, [])
            if files := [file for file in files if not start or len(ending) >= self._depths[file]]:
                return len(ending), self._likeliest(files, name, len(ending))
        return 0, []

    def _likeliest(self, files: list[Path], name: str, depth: int) -> list[Path]:
        """Those that are spelt just so, and those whose whole path it is, if there are any."""
        last = name.rpartition("/")[2]
        files = [file for file in files if last in (file.name, file.stem)] or files
        whole = [file for file in files if self._depths[file] == depth]
        return whole or files


def _folded(path: str) -> tuple[str, ...]:
    parts = unicodedata.normalize("NFC", path).casefold().split("/")
    return tuple(part for part in parts if part not in ("", ".")) or ("",)
