"""Every hook that a plugin can implement."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from stainqc.colour import Normalizer
    from stainqc.slide.reading.reader import Reader

    from .report import Report
    from .stage import Stage

hookspec = pluggy.HookspecMarker("stainqc")
hookimpl = pluggy.HookimplMarker("stainqc")


@hookspec
def stainqc_stages() -> "Iterable[type[Stage]]":  # type: ignore[empty-body]
    """Stages to add. Without this hook, those that the plugin's module defines are added."""


@hookspec
def stainqc_normalizers() -> "Iterable[type[Normalizer]]":  # type: ignore[empty-body]
    """Normalization methods that the `method` setting can then select by name."""


@hookspec
def stainqc_readers() -> "Iterable[type[Reader]]":  # type: ignore[empty-body]
    """Readers of further file formats. They are asked before the built-in ones."""


@hookspec
def stainqc_slide_finished(report: "Report", folder: Path) -> None:
    """Called once a slide's report is published, whatever its state."""


@hookspec
def stainqc_slide_corrected(report: "Report", folder: Path) -> None:
    """Called at least once when a corrected slide has been written."""


@hookspec
def stainqc_slide_decided(
    report: "Report", folder: Path, decision: str, person: str, note: str, undone: bool
) -> None:
    """Called at least once when a person accepts, asks for a rescan or links one, or undoes it."""


@hookspec
def stainqc_slide_released(report: "Report", folder: Path) -> None:
    """Called at least once when a scan is released, unless it is held again before the call."""
