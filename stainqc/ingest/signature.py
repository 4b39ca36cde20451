"""How a slide's files are told apart from what they were before."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import imagecodecs

from stainqc.slide.formats.parts import may_have_parts, parts_of

from .listing import Listing

_SAMPLE_BYTES = 16 * 1024
_CHUNK_BYTES = 2**20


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
    edits = ""
    for sidecar in listing.sidecars.get(name, ()):
        edits += edit_stamp(Path(folder, sidecar).stat())
    return stamp_of_files(paths, edits)


def stamp_of_files(paths: Iterable[str | Path], edits: str = "") -> Stamp:
    size = modified = changed = 0
    for status in map(os.stat, paths):
        size += status.st_size
        modified, changed = max(modified, status.st_mtime_ns), max(changed, status.st_ctime_ns)
    return Stamp(size, modified, changed, edits)


def without_edits(stamp: str | None) -> str | None:
    """The part of a stored stamp that is about the slide's own files."""
    return stamp and stamp.rpartition(":")[0]


def edit_stamp(status: os.stat_result) -> str:
    return f"{status.st_size}@{status.st_mtime_ns},"


def signature_of(path: Path) -> str:
    """The sizes, times and samples of a slide's files. A rename or a remount leaves it the same."""
    signed = (
        (f"{status.st_size}:{status.st_mtime_ns}", samples) for status, samples in _sampled(path)
    )
    return _digest(*sorted(_digest(head, *samples) for head, samples in signed))


def content_of(path: Path) -> str:
    """The signature without the times, which a copy of the same scan shares."""
    sized = (_digest(str(status.st_size), *samples) for status, samples in _sampled(path))
    return _digest(*sorted(sized))


def checksum_of(path: Path) -> str:
    """Of every byte. It is there to catch accidents, so a quick one serves."""
    sums = []
    for part in _files_of(path):
        checksum = 0
        with part.open("rb", buffering=0) as file:
            while chunk := file.read(_CHUNK_BYTES):
                checksum = imagecodecs.zlibng_crc32(chunk, checksum)
        sums.append(f"{checksum:08x}")
    return _digest(*sorted(sums))[:16]


def last_written_ns(path: Path) -> int:
    return max(part.stat().st_mtime_ns for part in _files_of(path))


def signature_if_there(path: Path) -> str | None:
    try:
        return signature_of(path)
    except OSError:
        return None


def _files_of(path: Path) -> list[Path]:
    return [part for part in parts_of(path) if not part.is_dir()]


def _sampled(path: Path) -> Iterator[tuple[os.stat_result, list[bytes]]]:
    for part in _files_of(path):
        status = part.stat()
        starts = (0, status.st_size // 2, max(status.st_size - _SAMPLE_BYTES, 0))
        with part.open("rb") as file:
            yield status, [os.pread(file.fileno(), _SAMPLE_BYTES, start) for start in starts]


def _digest(*parts: str | bytes) -> str:
    joined = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return hashlib.sha256(joined).hexdigest()[:32]
