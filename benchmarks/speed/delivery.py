"""What a delivery costs: to a folder against a plain copy, and a conversion in codec passes.

Each is a whole `run` on a few links to a judged slide, less a `run` with nothing to deliver.
The delivered file is then judged and verified, which is what its format costs as an input.
"""

import itertools
import logging
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import typer

from stainqc import load_settings
from stainqc.daemon.batch import batch_of
from stainqc.logs import configure_logs
from stainqc.pipeline.judge import judge_slide
from stainqc.pipeline.verify import verify_slide

from .slide import SlideName, slide_named
from .standard import codec_pass, cpu_seconds

_LINKS = 4
_FORMATS = ("as-is", "dicom", "ome-tiff")


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """CPU and wall seconds for each slide."""
    started = time.perf_counter()
    return cpu_seconds(work) / _LINKS, (time.perf_counter() - started) / _LINKS


def checking(delivered: Path) -> float:
    """CPU seconds to judge and verify a file, or a folder that holds a DICOM series."""
    path = delivered / "level-0.dcm" if delivered.is_dir() else delivered
    with tempfile.TemporaryDirectory() as made:
        settings = load_settings()
        return cpu_seconds(lambda: verify_slide(path, judge_slide(path, Path(made), settings)))


def main(slide: SlideName = "standard", repeats: int = 5) -> None:
    path, numbers = slide_named(slide), itertools.count()
    configure_logs(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        inbox, out, folder = (Path(scratch, name) for name in ("inbox", "out", "ims"))
        inbox.mkdir()
        first = shutil.copyfile(path, inbox / f"0{path.suffix}")
        for number in range(1, _LINKS):
            os.link(first, inbox / f"{number}{path.suffix}")

        def run(format: str | None = None) -> None:
            # With its other checks left out, the slide is held. A new name is a new destination.
            table = {"to": folder, "when": "held", "format": format}
            deliver = {f"d{next(numbers)}": table} if format else {}
            settings = load_settings(stages=["tissue"], render=False, deliver=deliver)
            with batch_of([inbox], out, settings, inline=True) as batch:
                batch.finish()
            assert len(list(folder.iterdir())) == _LINKS * bool(format)

        def copy() -> None:
            for file in inbox.iterdir():
                subprocess.run(["cp", file, folder], check=True)
                subprocess.run(["sync", folder / file.name], check=True)

        works = {"nothing": run, "cp and sync": copy}
        works |= {format: lambda own=format: run(own) for format in _FORMATS}
        times: dict[str, list[tuple[float, float]]] = {name: [] for name in works}
        checked: dict[str, float] = {}
        checking(path)  # which loads the models
        # What went before changes the cost of the page cache, so the order varies.
        orders = [random.Random(seed).sample(list(works), len(works)) for seed in range(repeats)]
        for name in itertools.chain(["nothing"], *orders):
            folder.mkdir()
            times[name].append(timed(works[name]))
            if name in _FORMATS and name not in checked:
                checked[name] = checking(min(folder.iterdir()))
            shutil.rmtree(folder)
    # The best of each, since a disk's noise only ever adds.
    cpu, wall = (
        {name: min(each[at] for each in own) for name, own in times.items()} for at in (0, 1)
    )
    one_pass, copy_cpu, copy_wall = codec_pass(path, 10), cpu["cp and sync"], wall["cp and sync"]
    print(f"{path.name}: {path.stat().st_size / 1e6:.0f} MB; a codec pass is {one_pass:.1f} CPU s")
    print(f"cp and sync: {copy_cpu:.2f} CPU s, {copy_wall:.2f} s")
    for name in _FORMATS:
        own_cpu, own_wall = cpu[name] - cpu["nothing"], wall[name] - wall["nothing"]
        print(
            f"{name}: {own_cpu:.2f} CPU s ({own_cpu / copy_cpu:.2f} copies, "
            f"{own_cpu / one_pass:.3f} passes), "
            f"{own_wall:.2f} s ({own_wall / copy_wall:.2f} copies); "
            f"judged and verified in {checked[name]:.2f} CPU s"
        )


if __name__ == "__main__":
    typer.run(main)
