"""One slide through the daemon, the command and the renderer, in codec passes."""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import cv2
import psutil
import typer

import stainqc
from stainqc.ingest.signature import checksum_of
from stainqc.pipeline.judge import judge_slide
from stainqc.pipeline.render import render_slide
from stainqc.pipeline.verify import verify_slide
from stainqc.testing import Section, Stroke, ring

from .standard import STANDARD, cached_slide, codec_pass, cpu_seconds

COMMAND = [sys.executable, "-m", "stainqc"]
_TURNS_A_LISTING = 30
SCENES = {
    "standard": STANDARD,
    "40x": replace(STANDARD, mpp=0.25, seed=1),
    "all-tissue": replace(STANDARD, tissue=(Section(width=1.6, height=1.6),), seed=2),
    "heavy-ink": replace(
        STANDARD,
        ink=[Stroke(ring(radius=radius), "black", 1200) for radius in (0.1, 0.25, 0.4)],
        seed=3,
    ),
    "tenth": replace(STANDARD, width=12_952, height=9_714),
}
SlideName = Annotated[str, typer.Argument(help=f"A file, or one of {', '.join(SCENES)}.")]


def slide_named(name: str) -> Path:
    return cached_slide(name, SCENES[name]) if name in SCENES else Path(name).resolve()


def small_slide() -> Path:
    return cached_slide("small", replace(STANDARD, width=4096, height=3072, mpp=1))


@dataclass
class Usage:
    """Of a process and its children, sampled until `done`."""

    cpu: float = 0
    wall: float = 0
    peak_bytes: int = 0
    peak_worker_bytes: int = 0


def follow(daemon: psutil.Process, done: Callable[[], bool]) -> Usage:
    def family() -> list[psutil.Process]:
        return [daemon, *daemon.children(recursive=True)]

    usage, started = Usage(), time.perf_counter()
    usage.cpu -= sum(sum(each.cpu_times()[:2]) for each in family())
    for turn in itertools.takewhile(lambda _: not done(), itertools.count()):
        # Listing them reads all of /proc, which would starve a worker of low priority.
        if not turn % _TURNS_A_LISTING:
            members = family()
        sizes = [each.memory_info().rss for each in members]
        usage.peak_bytes = max(usage.peak_bytes, sum(sizes))
        usage.peak_worker_bytes = max(usage.peak_worker_bytes, *sizes)
        time.sleep(0.1)
    usage.cpu += sum(sum(each.cpu_times()[:2]) for each in family())
    usage.wall = time.perf_counter() - started
    return usage


@contextmanager
def running_daemon(
    folder: Path, *, render: bool = True
) -> Iterator[Callable[[Path], tuple[Usage, Usage]]]:
    """Gives a function that takes a slide to its verdict, and on to its end. It starts warm."""
    (inbox := folder / "inbox").mkdir()
    watch = [*COMMAND, "watch", inbox, "--out", folder / "out", "--port", "0", "--settle", "0.2"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    daemon = psutil.Popen(watch, env=os.environ | {"STAINQC_RENDER": str(render)}, **quiet)

    def take(slide: Path) -> tuple[Usage, Usage]:
        arrived = Path(shutil.copy(slide, folder / "arriving")).rename(inbox / slide.name)
        report = folder / "out/slides" / slide.name / "report.json"
        usages = (
            follow(daemon, report.exists),
            follow(daemon, lambda: "pending" not in _ends(report)),
        )
        assert "failed" not in _ends(report), report.read_text()
        arrived.unlink()
        return usages

    try:
        take(small_slide())
        yield take
    finally:
        daemon.terminate()
        daemon.wait()


def through_the_daemon(slide: Path, folder: Path) -> tuple[Usage, Usage]:
    with running_daemon(folder) as take:
        return take(slide)


def _ends(report: Path) -> tuple[str, str]:
    fields = json.loads(report.read_text())
    return fields["verification"]["state"], fields["corrected"]["state"]


def judged_by_the_command(slide: Path, folder: Path) -> Usage:
    run = [*COMMAND, "run", slide, "--out", folder / "run", "--no-render"]
    return Usage(cpu_seconds(lambda: subprocess.run(run, capture_output=True, check=True)))


def rendered(
    slide: Path, folder: Path, stages: list[str] | None, threads: int
) -> tuple[Usage, int]:
    cv2.setNumThreads(1)  # as in a worker
    settings, made = stainqc.Settings(stages=stages), Path(tempfile.mkdtemp(dir=folder))
    judge_slide(slide, made, settings)
    started = time.perf_counter()
    cpu = cpu_seconds(lambda: render_slide(slide, made, made, settings, threads))
    usage = Usage(cpu, time.perf_counter() - started)
    return usage, stainqc.Report.load(made).corrected.size_bytes or 0  # a clean slide has no ink


def verified(slide: Path, folder: Path) -> float:
    """CPU seconds, with the checksum that a worker takes."""
    report = judge_slide(
        slide, Path(tempfile.mkdtemp(dir=folder)), stainqc.Settings(stages=["tissue"])
    )
    return cpu_seconds(lambda: (checksum_of(slide), verify_slide(slide, report)))


def renders(slide: Path, folder: Path) -> dict[str, float]:
    """One round. A machine's speed drifts, so each figure is a ratio to its neighbours in time."""
    before = codec_pass(slide)
    (one, size), (two, _) = (rendered(slide, folder, None, threads) for threads in (1, 2))
    between = codec_pass(slide)
    ink, _ = rendered(slide, folder, ["restore"], 1)
    return {
        "render: ink and stain, in passes": 2 * one.cpu / (before + between),
        "render: ink alone, in passes": ink.cpu / between,
        "verifying alone, in passes": verified(slide, folder) / between,
        "two threads against one": one.wall / two.wall,
        "size against the source": size / slide.stat().st_size,
    }


def main(slide: SlideName = "standard", rounds: int = 3) -> None:
    path = slide_named(slide)
    codec = min(codec_pass(path) for _ in range(2))  # a slow one would flatter us

    def show(what: str, usage: Usage) -> None:
        wall = f"{usage.wall:6.1f} s" if usage.wall else ""
        print(f"{what:44}{usage.cpu:6.1f} CPU s {usage.cpu / codec:6.2f} passes {wall}", flush=True)

    show("one codec pass", Usage(codec))
    if slide not in SCENES:
        show("one in the slide's own encoding", Usage(codec_pass(path, as_stored=True)))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        verdict, render = through_the_daemon(path, folder)
        show("daemon: arrival to verdict", verdict)
        show("daemon: verdict to corrected slide", render)
        show("daemon: both", Usage(verdict.cpu + render.cpu, verdict.wall + render.wall))
        worker = max(verdict.peak_worker_bytes, render.peak_worker_bytes)
        together = max(verdict.peak_bytes, render.peak_bytes)
        print(f"peak memory: {worker / 1e9:.2f} GB a worker, {together / 1e9:.2f} GB in all")
        show("command: run --no-render", judged_by_the_command(path, folder))
        rendered(small_slide(), folder, None, 1)  # a running daemon has its libraries loaded
        results = [renders(path, folder) for _ in range(rounds)]
    for what in results[0]:
        values = sorted(result[what] for result in results)
        print(f"{what:44}{statistics.median(values):6.2f}  ({values[0]:.2f} to {values[-1]:.2f})")


if __name__ == "__main__":
    typer.run(main)
