"""Which pictures in a folder are labels, macro images and thumbnails, rather than slides."""

import functools
from collections.abc import Container
from pathlib import Path

from .names import kinship

MAX_COMPANION_BYTES = 32 * 2**20


def is_companion(folder: Path, name: str, scans: Container[str], *, in_inbox: bool = False) -> bool:
    """By its name, and where that leaves a doubt by what it holds. See `kinship` for the rest."""
    kind = kinship(name, scans, in_inbox=in_inbox)
    if kind == "none":
        return False
    try:
        status = (path := folder / name).stat()
    except OSError:
        return True
    if status.st_size > MAX_COMPANION_BYTES:
        return False
    return kind == "companion" or not _is_plainly_a_scan(path, status.st_size, status.st_ctime_ns)


@functools.lru_cache(maxsize=2**16)
def _is_plainly_a_scan(path: Path, size: int, changed_ns: int) -> bool:
    from stainqc.slide.labels.scan_or_label import (
        is_plainly_a_scan,  # slow to import, and seldom needed
    )

    return is_plainly_a_scan(path)
