"""Stages on one slide, in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

from stainqc.errors import StainQCError
from stainqc.settings import Settings, validated
from stainqc.slide.slide import open_slide

from .identity import identify
from .measure import measure
from .plan import Plan
from .scan import Scan


@contextmanager
def examine(path: str | PathLike[str], **settings: Any) -> Iterator[Scan]:
    """Runs stages and yields the scan with their masks, findings and corrections.

    Nothing is written. Keywords are settings, such as `stages=["ink"]` or `mpp=0.5`.
    """
    chosen = validated(Settings, settings)
    plan = Plan.of(chosen)
    with open_slide(path, chosen.mpp) as slide:
        scan = Scan(slide, chosen.backend, identity=identify(slide.path, chosen.identity))
        for name, record in measure(scan, plan).items():
            if record.outcome == "failed":
                raise StainQCError(f"The {name} stage failed on {path}: {record.cause}")
        yield scan
