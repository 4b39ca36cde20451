"""What each of focus, stain, artefacts and normalize costs to measure, on slides of every size.

python -m benchmarks checks [SCENE...]
"""

import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2

from stainqc import Findings, NotApplicable, Scan, Settings, Stage, examine
from stainqc.pipeline.plan import Plan
from stainqc.testing import make_slide

from .growth import tenfold, write_laid_out
from .slide import slide_named
from .standard import STANDARD, cpu_seconds, standard_slide

_TIMED = ("focus", "stain", "artefacts", "normalize")
_THUMBNAIL = replace(STANDARD, width=1024, height=768, mpp=20)
_TURNS = 3


def slide_of(scene: str, scratch: Path) -> Path:
    if scene == "thumbnail":
        return make_slide(scratch / "thumbnail.jpg", _THUMBNAIL).path
    if scene == "tenfold":
        write_laid_out(standard_slide(), scratch / "tenfold.tiff", tenfold)
        return scratch / "tenfold.tiff"
    return slide_named(scene)


def peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def costs(before: Scan, meter: Callable[[Callable[[], object]], float]) -> list[float]:
    """On a new scan, which has the earlier one's tissue and ink but has kept nothing else."""
    scan, stages = Scan(before.slide), {stage.name: stage for stage in Plan.of(Settings()).stages}
    scan.overview()
    for name, findings in before.findings.items():
        scan.add(stages[name], findings)

    def measure(stage: Stage) -> None:
        try:
            scan.add(stage, stage.measure(scan))
        except NotApplicable:
            scan.add(stage, Findings())

    return [meter(lambda name=name: measure(stages[name])) for name in _TIMED]


def main(scenes: list[str]) -> None:
    cv2.setNumThreads(1)
    print("| CPU s, and MB of arrays at most |", " | ".join(_TIMED), "|")
    for scene in scenes or ["thumbnail", "standard", "40x", "all-tissue", "tenfold"]:
        with (
            tempfile.TemporaryDirectory() as scratch,
            examine(slide_of(scene, Path(scratch)), stages=["ink"], mpp=_THUMBNAIL.mpp) as scan,
        ):
            seconds = map(min, *(costs(scan, cpu_seconds) for _ in range(_TURNS)))
            pairs = zip(seconds, costs(scan, peak_megabytes), strict=True)
        print(f"| {scene} |", " | ".join(f"{cpu:.2f}, {mb:.0f}" for cpu, mb in pairs), "|")


if __name__ == "__main__":
    main(sys.argv[1:])
