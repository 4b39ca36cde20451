"""Tells a file from another that has taken its name."""

from pathlib import Path


def inode_of(path: Path) -> tuple[int, int] | None:
    """None if nothing is there. No other file can get the inode of one that is held open."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino
