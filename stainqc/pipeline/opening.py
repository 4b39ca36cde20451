"""Opens a slide for a program of the user's, with the readers that plugins add."""

import functools
from importlib.metadata import entry_points
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from stainqc.slide.reading.reader import readers_are_chosen

if TYPE_CHECKING:
    from stainqc.slide.slide import Slide


def open_slide(
    path: str | PathLike[str], mpp: float | None = None, plugins: str | PathLike[str] | None = None
) -> "Slide":
    """Opens a slide or plain image. `mpp` is used if the file states no plausible scale.

    `plugins` is a plugins folder, whose readers are used beside those that are installed.
    """
    from stainqc.slide import slide  # the decoders, which a search of folders does not need

    load_readers(Path(plugins) if plugins else None)
    return slide.open_slide(path, mpp)


def load_readers(folder: Path | None = None) -> None:
    """Spares the time of loading every stage when no plugin can have a reader."""
    if folder or (not readers_are_chosen() and _has_installed_plugins()):
        from .plugins import load_plugins

        load_plugins(folder)


def is_built_in(module: str) -> bool:
    return module.startswith("stainqc_plugins.")


@functools.cache
def _has_installed_plugins() -> bool:
    return any(not is_built_in(entry.value) for entry in entry_points(group="stainqc"))
