"""The one way in for a user's patches."""

from pathlib import Path

from stainqc import UsageError

from .folders import read_folders
from .labelled import LabelledPatches
from .table import read_table


def read_patches(
    source: Path, encoding: str = "utf-8-sig", **columns: str | None
) -> LabelledPatches:
    """From a table or a folder. Keywords name a table's file, label, centre or slide column."""
    if source.is_dir():
        return LabelledPatches(read_folders(source))
    if not source.exists():
        raise UsageError(f"There is no table or folder {source}.")
    return LabelledPatches(read_table(source, columns, encoding))
