"""The one way in for a user's patches."""

from pathlib import Path

from stainqc import UsageError

from .folders import read_folders
from .labelled import LabelledPatches
from .table import read_table


def read_patches(
    source: Path,
    encoding: str = "utf-8-sig",
    file: str | None = None,
    label: str | None = None,
    centre: str | None = None,
    slide: str | None = None,
) -> LabelledPatches:
    """From a table or a folder. The last four are a table's headings, where they are unusual."""
    if source.is_dir():
        return LabelledPatches(read_folders(source))
    if not source.exists():
        raise UsageError(f"There is no table or folder {source}.")
    columns = {"file": file, "label": label, "centre": centre, "slide": slide}
    return LabelledPatches(read_table(source, columns, encoding))
