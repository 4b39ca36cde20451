"""The slides that a person gives to a command that learns from them."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import structlog
from rich.console import Console
from rich.progress import track

from stainqc.errors import DamagedSlide, UnsupportedSlide, UsageError
from stainqc.pipeline.examine import examine
from stainqc.pipeline.scan import Scan

from .given import slide_files

log = structlog.get_logger()


def scans_among(
    paths: Iterable[Path], stages: Sequence[str], mpp: float | None = None
) -> Iterator[Scan]:
    """Each slide in these files and folders, after these stages. Unreadable ones are logged."""
    slides = slide_files(paths)
    if not slides:
        raise UsageError("There is no slide or image among the given paths.")
    console = Console(stderr=True)
    for path in track(sorted(slides), "Sampling", console=console, disable=not console.is_terminal):
        try:
            with examine(path, stages=stages, mpp=mpp) as scan:
                yield scan
        except (DamagedSlide, UnsupportedSlide) as error:
            if len(slides) == 1:
                raise UsageError(f"{path} cannot be used. {error}") from error
            log.warning("left out", file=str(path), cause=str(error))
