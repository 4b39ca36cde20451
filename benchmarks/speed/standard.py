"""The standard slide and the codec pass, which every speed figure is stated against."""

import functools
import os
import resource
import time
from collections.abc import Callable
from pathlib import Path

import imagecodecs
import tifffile

from stainqc import open_slide
from stainqc.testing import Scene, Section, Stroke, make_slide, ring

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "stainqc" / "benchmarks"

# 45% tissue and 10% ink.
STANDARD = Scene(
    width=40_960,
    height=30_720,
    mpp=0.5,
    tissue=(Section(width=0.757, height=0.757),),
    ink=(
        Stroke(ring(0.46, 0.52, 0.25), "blue", width_um=800),
        Stroke(((0.62, 0.07), (0.82, 0.2), (0.9, 0.5)), "green", width_um=800),
    ),
)


def standard_slide() -> Path:
    return cached_slide("standard", STANDARD)


def cached_slide(name: str, scene: Scene) -> Path:
    path = CACHE / f"{name}.tiff"
    if not path.exists():
        make_slide(path.with_suffix(".partial"), scene).path.replace(path)
    return path


def codec_pass(path: Path, every: int = 1, *, as_stored: bool = False) -> float:
    """CPU seconds to decode and re-encode every full-resolution tile. `every` samples them.

    They are encoded as the standard slide's are, or `as_stored` in this one, which may cost more.
    """
    encode = functools.partial(imagecodecs.jpeg8_encode, level=80)
    if as_stored:
        with open_slide(path) as slide:
            encode = slide.source.jpeg_style(slide.source.facts.levels[0]).encode
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        spans = page.dataoffsets[::every], page.databytecounts[::every]
        tiles = [tile for tile, _ in tiff.filehandle.read_segments(*spans)]
    started = time.process_time()
    for tile in tiles:
        encode(imagecodecs.jpeg8_decode(tile, tables=page.jpegtables))
    return (time.process_time() - started) * len(page.dataoffsets) / len(tiles)


def jpeg_2000_pass(path: Path) -> float:
    """The same for a slide in JPEG 2000: its tiles are decoded, and encoded as JPEG."""
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        segments = tiff.filehandle.read_segments(page.dataoffsets, page.databytecounts)
        tiles = [tile for tile, _ in segments if tile]
    started = time.process_time()
    for tile in tiles:
        imagecodecs.jpeg8_encode(imagecodecs.jpeg2k_decode(tile, numthreads=1), level=80)
    return time.process_time() - started


def cpu_seconds(work: Callable[[], object]) -> float:
    """The CPU time that `work` takes in this process and in the children that it waits for."""

    def used() -> float:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    before = used()
    work()
    return used() - before
