"""After the verdict: every tile is decoded, and the levels are compared."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from stainqc.errors import DamagedSlide
from stainqc.geometry import Box, Region
from stainqc.slide.slide import Slide, reopen_slide
from stainqc.slide.verifying.agreement import disagreements
from stainqc.slide.verifying.verifier import Verifier

from .findings import Flag, rescan, review
from .report import Report, Verification
from .verdict import TILES, with_tile_flags


def verify_slide(path: Path, report: Report, threads: int = 1) -> Report:
    """The report of a judged slide, with what its tiles add to it. Nothing is written."""
    try:
        slide = reopen_slide(path, report.slide.mpp)
    except DamagedSlide as error:
        flag = rescan(f"{error} Copy or scan the slide again.")
        return with_tile_flags(report, Verification(state="faulty"), [flag])
    with slide:
        return verified(report, slide, Verifier(slide), threads)


def verified(report: Report, slide: Slide, verifier: Verifier, threads: int) -> Report:
    """Finishes a verification, of which a render may have done the greater part."""
    started = time.perf_counter()
    verifier.decode_the_rest(threads)
    flags = [*undecodable_flags(slide), *_level_flags(slide, verifier)]
    seconds = round(time.perf_counter() - started, 4)
    state = Verification(state="faulty" if flags else "verified", seconds=seconds)
    return with_tile_flags(report, state, flags)


def undecodable_flags(slide: Slide) -> Iterator[Flag]:
    """About the tiles that have been read so far."""
    if tiles := sorted(slide.unreadable, key=lambda tile: (tile.y, tile.x)):
        region = Region.of(tiles[0], slide.box)
        reason = (
            f"{len(tiles):,} of the tiles that were read cannot be decoded, {region.place}. "
            "Copy or scan the slide again."
        )
        yield replace(rescan(reason, region), stage=TILES)


def _level_flags(slide: Slide, verifier: Verifier) -> Iterator[Flag]:
    if windows := disagreements(slide, verifier.previews):
        region = Region.of(Box.around(windows) & slide.box, slide.box)
        places = "one place" if len(windows) == 1 else f"{len(windows):,} places"
        yield review(
            f"The file's levels disagree in {places}, {region.place}: zooming in shows another "
            "picture. Look there at full zoom, and copy, convert or scan the slide again.",
            region,
        )
