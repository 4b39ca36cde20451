"""The standard slide on the GPU and on the CPU: `python -m benchmarks gpu_slide BACKEND...`."""

import os
import sys
import tempfile
import time
from pathlib import Path

from stainqc import Settings
from stainqc.inference.backends import serving
from stainqc.pipeline.judge import judge_slide
from stainqc.pipeline.render import render_slide

from .standard import standard_slide

THREADS = len(os.sched_getaffinity(0))
# The first builds the engines and compiles the loops.
RUNS = 2


def seconds(slide: Path, settings: Settings) -> tuple[float, float, set[str]]:
    """Wall time to judge and to render, and the back ends that the report records."""
    with tempfile.TemporaryDirectory() as name:
        folder, started = Path(name), time.perf_counter()
        report = judge_slide(slide, folder, settings)
        judged = time.perf_counter()
        rendered = render_slide(slide, folder, folder, settings, THREADS)
        assert rendered.corrected.state == "written"
        used = {record.backend for record in report.stages.values() if record.backend}
        return judged - started, time.perf_counter() - judged, used


def main(backends: list[str]) -> None:
    slide = standard_slide()
    for backend in ("onnxruntime", *backends):
        with serving(backend) as served:
            os.environ.update(served.environment)
            *_, (judge, render, used) = (
                seconds(slide, Settings(backend=backend)) for _ in range(RUNS)
            )
        print(
            f"{'+'.join(sorted(used))} on the {served.device}: "
            f"judge {judge:.2f} s, render {render:.2f} s with {THREADS} threads"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
