"""How a slide's files are told apart from what they were before."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from stainqc.slide.parts import may_have_parts, parts_of

from .listing import Listing

_SAMPLE_BYTES = 16 * 1024


@dataclass(frozen=True, slots=True)
class Stamp:
    """What the file system says. It moves with any change, a new owner or a rename included."""

    size_bytes: int
    modified_ns: int
    changed_ns: int
    edits: str
    """The sizes and times of the sidecars."""

    def __str__(self) -> str:
        return f"{self.size_bytes}:{self.modified_ns}:{self.changed_ns}:{self.edits}"


def stamp_of(folder: str, name: str, listing: Listing) -> Stamp:
    # Strings rather than Paths: this runs for every slide of every search.
    paths: Iterable[str | Path]
    if may_have_parts(name):
        paths = parts_of(Path(folder, name))
    else:
        paths = [f"{folder}/{part}" for part in listing.series.get(name, (name,))]
    size = modified = changed = 0
    for status in map(os.stat, paths):
        size += status.st_size
        modified, changed = max(modified, status.st_mtime_ns), max(changed, status.st_ctime_ns)
    edits = ""
    for sidecar in listing.sidecars.get(name, ()):
        status = Path(folder, sidecar).stat()
        edits += f"{status.st_size}@{status.st_mtime_ns},"
    return Stamp(size, modified, changed, edits)


def signature_of(path: Path) -> str:
    """The sizes, times and samples of a slide's files. A rename or a remount leaves it the same."""
    return _digest(*sorted(_part_signature(part) for part in parts_of(path) if not part.is_dir()))


def signature_if_there(path: Path) -> str | None:
    try:
        return signature_of(path)
    except OSError:
        return None


def _part_signature(path: Path) -> str:
    status = path.stat()
    try:
        with path.open("rb") as file:
            starts = (0, status.st_size // 2, max(status.st_size - _SAMPLE_BYTES, 0))
            samples = [os.pread(file.fileno(), _SAMPLE_BYTES, start) for start in starts]
    except PermissionError:
        samples = []  # its job will report that
    return _digest(f"{status.st_size}:{status.st_mtime_ns}", *samples)


def _digest(*parts: str | bytes) -> str:
    joined = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return hashlib.sha256(joined).hexdigest()[:32]
