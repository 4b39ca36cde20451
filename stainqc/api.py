"""`stainqc run` for one slide, from Python."""

import logging
from os import PathLike
from pathlib import Path
from typing import Any

import structlog

from stainqc.daemon.batch import batch_of
from stainqc.errors import StainQCError, UsageError
from stainqc.logs import configure_logs
from stainqc.pipeline.report import Report
from stainqc.settings import load_settings


def run(
    slide: str | PathLike[str],
    out: str | PathLike[str],
    config: str | PathLike[str] | None = None,
    *,
    manifest: str | PathLike[str] | None = None,
    **settings: Any,
) -> Report:
    """Judges and corrects a slide, stores the results in `out`, and returns its report.

    Keywords are settings, such as `mpp=0.5`, `stages=["restore"]` or `render=False`.
    The files are in `out/slides/<report.slide.folder>`. The work is done in this process.
    """
    if not structlog.is_configured():
        configure_logs(logging.WARNING)
    if Path(slide).is_dir():
        raise UsageError(f"{slide} is a folder. Give one slide.")
    chosen = load_settings(Path(config) if config else None, **settings)
    table = Path(manifest) if manifest else None
    with batch_of([Path(slide)], Path(out), chosen, inline=True, manifest=table) as batch:
        batch.finish()
        reports = list(batch.reports())
        for cause in (*batch.unreadable, *batch.obstacles()):
            raise StainQCError(cause)
    if not reports:
        raise UsageError(f"{slide} is a label, macro image or other companion file, not a slide.")
    return reports[0]
