"""Takes slides through SIGKILLs of the daemon and its workers, and checks that nothing is lost."""

import contextlib
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import tifffile
import typer

from stainqc.testing import Stroke, make_slide

_PATIENCE_SECONDS = 600


@dataclass
class Soaked:
    kills: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)


def soak(folder: Path, slides: int, kills: int, seed: int) -> Soaked:
    inbox, out, chance, soaked = folder / "inbox", folder / "out", random.Random(seed), Soaked()
    inbox.mkdir()
    sample = make_slide(
        folder / "sample.tiff", width=640, height=512, mpp=2, ink=[Stroke(width_um=150)]
    )
    waiting = [inbox / f"{number}.tiff" for number in range(slides)]
    command = [sys.executable, "-m", "stainqc", "watch", inbox, "--out", out, "--port", "0"]
    # A killed worker costs an attempt, and here it is never the slide's fault.
    settings = {"STAINQC_ATTEMPTS": str(kills + 1), "STAINQC_SETTLE_SECONDS": "0.2"}
    processes: set[psutil.Process] = set()

    def start() -> psutil.Popen:
        with (folder / "log").open("a") as log:
            return psutil.Popen(
                command, env=os.environ | settings, stdout=log, stderr=subprocess.STDOUT
            )

    def run_until(query: str, least: int) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while _count(out, query) < least:
            if daemon.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(
                    f"The daemon stopped working: {(folder / 'log').read_text()[-2000:]}"
                )
            time.sleep(0.05)

    daemon = start()
    try:
        for left in range(kills, 0, -1):
            finished = _count(out, "attempts WHERE outcome = 'ok'")
            for _ in range(len(waiting) // left):
                shutil.copyfile(sample, waiting.pop())
            # Most kills wait until results are flowing, so that they land in the midst of work.
            if chance.random() < 0.8:
                run_until("attempts WHERE outcome = 'ok'", finished + 1)
            time.sleep(chance.expovariate(4))
            children = daemon.children(recursive=True)
            processes.update(children)
            if children and chance.random() < 0.5:
                with contextlib.suppress(psutil.NoSuchProcess):
                    chance.choice(children).kill()
                soaked.kills["worker"] += 1
            else:
                daemon.kill()
                daemon.wait()
                soaked.kills["daemon"] += 1
                soaked.faults += _half_written(out)
                daemon = start()
        run_until(
            "slides WHERE finished_at IS NOT NULL AND corrected NOT IN ('pending', 'rendering')",
            slides,
        )
        processes.update(daemon.children(recursive=True))
    finally:
        daemon.terminate()
        daemon.wait()
    soaked.faults += _half_written(out) + _left_over(out, processes, slides)
    return soaked


def _count(out: Path, query: str) -> int:
    address = f"{(out / 'stainqc.db').as_uri()}?mode=rw"
    try:
        with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
            return database.execute(f"SELECT count(*) FROM {query}").fetchone()[0]
    except sqlite3.OperationalError:  # not made yet
        return 0


def _half_written(out: Path) -> list[str]:
    faults = []
    for folder in out.glob("slides/*"):
        try:
            report = json.loads((folder / "report.json").read_text())
            assert all(
                (folder / f"masks/{name}.png").read_bytes().endswith(b"`\x82")
                for name in report["masks"]
            )
            if (corrected := folder / "corrected.tiff").exists() or report["corrected"][
                "size_bytes"
            ]:
                with tifffile.TiffFile(corrected) as tiff:
                    assert all(min(page.databytecounts) > 0 for page in tiff.pages)
        except (OSError, ValueError, AssertionError) as error:
            faults.append(f"{folder.name} is half written: {error!r}")
    return faults


def _left_over(out: Path, processes: set[psutil.Process], slides: int) -> list[str]:
    _, alive = psutil.wait_procs(processes, timeout=3)
    counts = {
        "slides": _count(out, "slides"),
        "finished slides": _count(out, "slides WHERE state = 'done' AND corrected = 'written'"),
        "results": _count(out, "results"),
        "current results": _count(out, "results WHERE is_current"),
        "corrected files": len(list(out.glob("slides/*/corrected.tiff"))),
        "folders": len(list(out.glob("slides/*"))),
    }
    return [
        *(f"{count} {what}, not {slides}" for what, count in counts.items() if count != slides),
        *(f"process {each.pid} is left" for each in alive if each.status() != psutil.STATUS_ZOMBIE),
        *(f"{path} is left" for path in out.glob(".work")),
    ]


def main(slides: int = 500, kills: int = 100, seed: int = 0) -> None:
    with tempfile.TemporaryDirectory() as folder:
        soaked = soak(Path(folder), slides, kills, seed)
    print(f"{slides} slides; killed {dict(soaked.kills)}; {len(soaked.faults)} faults")
    print(*soaked.faults, sep="\n")
    raise typer.Exit(bool(soaked.faults))


if __name__ == "__main__":
    typer.run(main)
