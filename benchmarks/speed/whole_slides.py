"""Speed on real slides, as ratios of CPU time. SLIDES is the folder that `real_slides` labels."""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import psutil
import tifffile
import typer

from benchmarks.quality.histoqc import HistoQC
from benchmarks.quality.real_slides.labels import labelled_slides
from stainqc import Report, open_slide
from stainqc.testing import make_slide

from .slide import COMMAND, running_daemon
from .standard import STANDARD, codec_pass, cpu_seconds, jpeg_2000_pass

app = typer.Typer(help=__doc__)
Earlier = Annotated[str, typer.Option(help="The command of another stainqc, to time beside this.")]
_MPP, _MPP_SLACK = 0.5, 0.05
_THUMBNAILS = 8
_PSNR_DB = 40
_EVERY_NTH_TILE = 7
_START_UP = "start-up"


def smallest(slides: Path, split: str, count: int, stain: str | None = None) -> list[Path]:
    """Of those scanned at 20×, largest first."""
    paths = [
        slide.path
        for slide in labelled_slides(slides, split)
        if abs(slide.mpp - _MPP) < _MPP_SLACK and stain in (None, slide.stain)
    ]
    chosen = sorted(paths, key=gigapixels)[:count][::-1]
    sizes = [gigapixels(path) for path in chosen]
    print(f"{len(chosen)} slides of {sizes[-1]:.2f} to {sizes[0]:.2f} gigapixels", flush=True)
    return chosen


def gigapixels(path: Path) -> float:
    with open_slide(path) as slide:
        return slide.width * slide.height / 1e9


def summary(values: Sequence[float]) -> str:
    return f"median {statistics.median(values):.2f}, from {min(values):.2f} to {max(values):.2f}"


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def timed_run(*arguments: object, command: Sequence[str] = COMMAND) -> tuple[float, float]:
    """CPU and elapsed seconds of a `run` into a new folder."""
    with scratch() as out:
        words, started = [*command, "run", *map(str, arguments), "--out", out], time.perf_counter()
        cpu = cpu_seconds(lambda: subprocess.run(words, capture_output=True, check=True))
        return cpu, time.perf_counter() - started


@app.command()
def passes(slides: Path, split: str = "test", count: int = 20, earlier: Earlier = "") -> None:
    """H&E slides in codec passes: each in a running daemon, and then all in one `run`."""
    chosen, rows = smallest(slides, split, count, "H&E"), []
    with scratch() as folder, running_daemon(folder) as take:
        for path in chosen:
            verdict, rest = take(path)
            codec = codec_pass(path, _EVERY_NTH_TILE)
            report = Report.load(folder / "out/slides" / path.name)
            size = (report.corrected.size_bytes or 0) / path.stat().st_size
            print(
                f"{path.stem:40} a pass {codec:4.1f} s, verdict {verdict.cpu:4.1f} s, "
                f"verified and corrected in {rest.cpu / codec:.2f} passes, size {size:.2f}×",
                flush=True,
            )
            rows.append((codec, verdict.cpu, rest.cpu / codec, size))
    codecs, verdicts, _, _ = zip(*rows, strict=True)
    corrected = [row for row in rows if row[3]]
    print(f"a pass: {sum(codecs) / sum(map(gigapixels, chosen)):.1f} CPU s a gigapixel")
    print("verdict, CPU s:", summary(verdicts))
    print(f"verifying and correcting {len(corrected)}:", summary([row[2] for row in corrected]))
    print("size of the copy:", summary([row[3] for row in corrected]), flush=True)
    for command in _commands(earlier):
        cost = timed_run(*chosen, command=command)[0] / sum(codecs)
        print(f"the whole run of {shlex.join(command)}: {cost:.2f} passes", flush=True)


@app.command()
def histoqc(
    slides: Path,
    command: str,
    split: str = "test",
    count: int = 20,
    times: Annotated[
        Path | None, typer.Option(help="Keeps HistoQC's times, for later runs on this machine.")
    ] = None,
) -> None:
    """Verdicts and verification against HistoQC v2.1 with its pen step, started by COMMAND."""
    chosen = smallest(slides, split, count)
    with scratch() as folder:
        if not (times := times or folder / "times.json").exists():
            measured = _histoqc_seconds(HistoQC(command, folder), chosen, folder / "histoqc")
            times.write_text(json.dumps(measured, indent=1))
        seconds = json.loads(times.read_text())
        each = [seconds[path.name] for path in chosen]
        total = seconds[_START_UP] + sum(each)
        ours = timed_run(*chosen, "--no-render")[0]
        print(f"the folder: {total:.0f} and {ours:.1f} CPU s, {total / ours:.1f}×", flush=True)
        ratios = []
        with running_daemon(folder, render=False) as take:
            for path, theirs in zip(chosen, each, strict=True):
                ours = sum(usage.cpu for usage in take(path))
                ratios.append(theirs / ours)
                print(f"{path.stem:40} {theirs:5.1f} and {ours:.2f} CPU s, {ratios[-1]:.1f}×")
    print("each slide in a running daemon:", summary(ratios))


def _histoqc_seconds(peer: HistoQC, slides: list[Path], out: Path) -> dict[str, float]:
    """For its start-up and each slide, from where its log says that the next begins."""
    marks: list[float] = []

    def follow_log() -> None:
        piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with psutil.Popen(peer.command_for(slides, out, _MPP), cwd=out.parent, **piped) as process:
            for line in process.stdout:
                if "Working on" in line:
                    marks.append(sum(process.cpu_times()[:2]))
                    print(f"HistoQC begins slide {len(marks)} at {marks[-1]:.0f} s", flush=True)

    total = cpu_seconds(follow_log)
    # It exits with 0 when it fails on a slide.
    if missing := [
        path.name for path in slides if not list(out.rglob(f"{path.name}_mask_use.png"))
    ]:
        raise SystemExit(f"HistoQC failed on {', '.join(missing)}.")
    spans = [end - start for start, end in pairwise([0, *marks, total])]
    return dict(zip([_START_UP, *(path.name for path in slides)], spans, strict=True))


@app.command()
def small(earlier: Earlier = "", rounds: int = 3) -> None:
    """Start-up, as a `run` on a picture of 64 pixels; and each of many generated thumbnails."""
    with scratch() as folder:
        tiny = make_slide(folder / "tiny.png", width=64, height=64).path
        (many := folder / "many").mkdir()
        for seed in range(_THUMBNAILS + 1):
            make_slide(many / f"{seed}.jpg", STANDARD, width=1024, height=768, mpp=20, seed=seed)
        first = shutil.copy(many / "0.jpg", folder)
        for command in _commands(earlier):
            options = "--mpp", 20, "--workers", 1
            timed_run(first, *options, command=command)  # for the caches
            starts = [timed_run(tiny, "--no-render", command=command) for _ in range(rounds)]
            cpu, elapsed = map(min, zip(*starts, strict=True))
            one, every = (timed_run(each, *options, command=command)[0] for each in (first, many))
            print(f"{shlex.join(command)}\n  start-up: {cpu:.2f} CPU s, {elapsed:.2f} s elapsed")
            print(f"  one thumbnail: {one:.2f} CPU s; each more: {(every - one) / _THUMBNAILS:.2f}")


@app.command("jpeg-2000")
def jpeg_2000(slides: list[Path]) -> None:
    """Against decoding the tiles and encoding JPEG. A slide in JPEG is first converted."""
    with scratch() as folder, running_daemon(folder) as take:
        for given in slides:
            path = _in_jpeg_2000(given, folder / given.name)
            rest, codec = take(path)[1], jpeg_2000_pass(path)
            report = Report.load(folder / "out/slides" / path.name)
            size = (report.corrected.size_bytes or 0) / path.stat().st_size
            print(
                f"{path.stem}: {rest.cpu / codec:.2f}× the time, {size:.2f}× the size", flush=True
            )


def _in_jpeg_2000(path: Path, target: Path) -> Path:
    """It is held in memory whole, so it should be small."""
    with tifffile.TiffFile(path) as tiff:
        if tiff.pages.first.compression != tifffile.COMPRESSION.JPEG:
            return path
    with open_slide(path) as slide, tifffile.TiffWriter(target) as made:
        for reduction in (1, 4, 16):
            made.write(
                slide.read(slide.box, reduction),
                tile=(240, 240),
                compression=tifffile.COMPRESSION.APERIO_JP2000_RGB,
                compressionargs={"level": _PSNR_DB, "codecformat": "j2k"},
                description=f"Aperio Image Library\n|MPP = {slide.mpp}",
                metadata=None,
            )
    return target


@app.command()
def cores(slide: Path, earlier: Earlier = "", rounds: int = 2) -> None:
    """One slide's whole `run` on one core and on all, in elapsed time. It needs an idle machine."""
    allowed = os.sched_getaffinity(0)
    for command in _commands(earlier):
        one, every = (
            min(timed_run(slide, command=[*pinned, *command])[1] for _ in range(rounds))
            for pinned in (["taskset", "-c", str(min(allowed))], [])
        )
        print(f"{shlex.join(command)}\n  {one:.1f} s, and {every:.1f} s on {len(allowed)} cores")


def _commands(earlier: str) -> list[list[str]]:
    return [COMMAND, shlex.split(earlier)] if earlier else [COMMAND]


if __name__ == "__main__":
    # Idle threads spin, which would count against a peer. An installed package has its bytecode.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    app()
