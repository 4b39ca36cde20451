"""The short digest by which results name the model or plugin that made them."""

import functools
import hashlib
from pathlib import Path


def file_digest(path: Path) -> str:
    """The start of the file's SHA-256. A file that has not changed is read only once."""
    return _digest(path.absolute(), path.stat().st_mtime_ns)


@functools.cache
def _digest(path: Path, modified_ns: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]
