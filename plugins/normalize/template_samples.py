"""The samples that a template is made from."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import structlog

from stainqc import UsageError, sample_tissue, scans_among
from stainqc.colour import Sample, Template, why_not_he

log = structlog.get_logger()


def samples_of_he(slides: Iterable[Path], mpp: float | None) -> Iterator[Sample]:
    """Each H&E slide at every scale. Other stains are logged."""
    causes = []
    for scan in scans_among(slides, ["tissue", "ink"], mpp):
        causes.append(why_not_he(sample_tissue(scan, without="ink")))
        if causes[-1]:
            log.warning("left out", file=str(scan.slide.path), cause=causes[-1])
            continue
        for shrinkage in Template.SHRINKAGES if scan.slide.mpp else [1]:
            yield sample_tissue(scan, shrinkage, without="ink")
    if causes and all(causes):
        raise UsageError(f"No template can be made: {causes[0]}.")
