"""A file that a process relies on for as long as it runs."""

import os
from pathlib import Path

# They stay open: closing any descriptor would drop this process's SQLite locks on the file.
# An open file also keeps its inode from being given to another.
_descriptors: dict[tuple[int, int], int] = {}


class HeldFile:
    def __init__(self, path: Path) -> None:
        self._path, self._identity = path, identity_of(path)
        if self._identity and self._identity not in _descriptors:
            _descriptors[self._identity] = os.open(path, os.O_RDONLY)

    @property
    def is_gone(self) -> bool:
        """Whether it has been deleted, moved or replaced."""
        return identity_of(self._path) != self._identity

    def start(self, size: int) -> bytes:
        return os.pread(_descriptors[self._identity], size, 0) if self._identity else b""


def identity_of(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino
