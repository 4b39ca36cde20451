"""Takes slides through SIGKILLs, faults and outages, and checks that each is delivered once."""

import contextlib
import itertools
import json
import os
import random
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import psutil
import tifffile
import typer

from stainqc.testing import Stroke, make_slide

from .importer import Importer
from .mishaps import MISHAPS, bound_by_permissions
from .orthanc import Orthanc

_PATIENCE_SECONDS = 600
_FINISHED = "verification IN ('verified', 'faulty') AND corrected NOT IN ('pending', 'rendering')"


@dataclass
class Soaked:
    events: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)


class _Daemon:
    def __init__(self, folder: Path, variables: dict[str, str]) -> None:
        self._folder, self._variables = folder, variables
        self.processes = set[psutil.Process]()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]

    def start(self, *, full_log: bool = False) -> None:
        folders = [self._folder / "inbox", "--out", self._folder / "out"]
        watch = [sys.executable, "-m", "stainqc", "watch", *folders, "--port", str(self._port)]
        # Nothing here is a slide's fault, so one attempt must be enough.
        settings = {"ATTEMPTS": "1", "SETTLE_SECONDS": "0.2", "SCAN_SECONDS": "0.5"}
        env = os.environ | {f"STAINQC_{name}": value for name, value in settings.items()}
        env |= self._variables
        with Path("/dev/full" if full_log else self._folder / "log").open("a") as log:
            self.process = psutil.Popen(
                [*bound_by_permissions(), *watch], env=env, stdout=log, stderr=subprocess.STDOUT
            )

    def children(self) -> list[psutil.Process]:
        self.processes.update(found := self.process.children(recursive=True))
        return found

    def health(self) -> int | None:
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{self._port}/healthz", trust_env=False).status_code
        return None

    def run_until(self, happened: Callable[[], bool], pause: float = 0.2) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not happened():
            if self.process.poll() is not None or time.monotonic() > deadline:
                log = (self._folder / "log").read_text()[-2000:]
                raise RuntimeError(f"The daemon stopped, or did not do what it should: {log}")
            time.sleep(pause)


def soak(
    folder: Path, slides: int, kills: int, mishaps: int, seed: int, server: Orthanc | None = None
) -> Soaked:
    inbox, out, chance, soaked = folder / "inbox", folder / "out", random.Random(seed), Soaked()
    inbox.mkdir()
    sample = make_slide(
        folder / "sample.tiff", width=640, height=512, mpp=2, ink=[Stroke(width_um=150)]
    )
    waiting = [inbox / f"{number}.tiff" for number in range(slides)]
    importer = Importer(folder, sample.path, server)
    kinds = itertools.cycle([*MISHAPS, importer.outage])
    events = [*[None] * kills, *itertools.islice(kinds, mishaps)]
    chance.shuffle(events)
    (daemon := _Daemon(folder, importer.variables)).start()
    importer.start()
    deliveries = slides * len(importer.destinations)

    def done_jobs() -> int:
        return _count(out, "attempts WHERE outcome = 'ok'")

    def delivered() -> int:
        return _count(out, "deliveries WHERE state = 'delivered'")

    try:
        for at, mishap in enumerate(events):
            finished = done_jobs()
            for _ in range(-(-len(waiting) // (len(events) - at))):
                shutil.copyfile(sample, waiting.pop())
            # Most events wait until results are flowing, so that they land in the midst of work.
            if mishap or chance.random() < 0.8:
                daemon.run_until(lambda finished=finished: done_jobs() > finished)
            if chance.random() < 0.5:
                time.sleep(chance.expovariate(4))
            else:  # a delivery is over in a moment, so chance alone would seldom hit one
                copied = (slides - len(waiting)) * len(importer.destinations)
                daemon.run_until(lambda due=copied: importer.staged or delivered() >= due, 0.002)
                time.sleep(chance.expovariate(100))
                soaked.events["in a delivery"] += bool(importer.staged)
            if mishap == importer.outage:
                with importer.outage():
                    daemon.run_until(lambda: _count(out, "destinations WHERE fault IS NOT NULL"))
                soaked.events["outage"] += 1
            elif mishap:
                daemon.run_until(lambda: daemon.health() == 200)
                with mishap(inbox, out, chance):
                    daemon.run_until(lambda: daemon.health() == 503)
                    time.sleep(chance.expovariate(1))
                soaked.events[mishap.__name__.replace("_", " ")] += 1
            elif (children := daemon.children()) and chance.random() < 0.5:
                with contextlib.suppress(psutil.NoSuchProcess):
                    chance.choice(children).kill()
                soaked.events["worker killed"] += 1
            else:
                daemon.process.kill()
                daemon.process.wait()
                soaked.faults += _half_written(out)
                daemon.start(full_log=(full_log := chance.random() < 0.3))
                soaked.events.update(["daemon killed", *["full log"] * full_log])
        daemon.run_until(
            lambda: _count(out, f"slides WHERE {_FINISHED} OR state = 'failed'") >= slides
        )
        daemon.run_until(lambda: daemon.health() == 200 and delivered() >= deliveries)
        soaked.faults += _half_written(out) + _miscounted(out, slides)
        _spoil_in_place(inbox / "0.tiff")
        daemon.run_until(lambda: _count(out, "slides WHERE verification = 'faulty'") == 1)
        daemon.run_until(lambda: delivered() == deliveries - len(importer.destinations))
        soaked.events["slide spoilt in place, and recalled"] += 1
        daemon.children()
    finally:
        daemon.process.terminate()
        daemon.process.wait()
        soaked.faults += importer.finish(slides)
    soaked.faults += _left_over(out, daemon.processes, importer.staged)
    return soaked


def _spoil_in_place(slide: Path) -> None:
    """Zeroes part of a tile, and keeps the file's size and time."""
    before = slide.stat()
    with tifffile.TiffFile(slide) as tiff:
        size, offset = max(
            zip(tiff.pages[0].databytecounts, tiff.pages[0].dataoffsets, strict=True)
        )
    with slide.open("r+b") as file:
        file.seek(offset + size // 2)
        file.write(bytes(size // 4))
    os.utime(slide, ns=(before.st_atime_ns, before.st_mtime_ns))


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


def _miscounted(out: Path, slides: int) -> list[str]:
    counts = {
        "slides": _count(out, "slides"),
        "finished slides": _count(
            out, "slides WHERE verification = 'verified' AND corrected = 'written'"
        ),
        "results": _count(out, "results"),
        "current results": _count(out, "results WHERE is_current"),
        "corrected files": len(list(out.glob("slides/*/corrected.tiff"))),
        "folders": len(list(out.glob("slides/*"))),
    }
    return [f"{count} {what}, not {slides}" for what, count in counts.items() if count != slides]


def _left_over(out: Path, processes: set[psutil.Process], staged: list[Path]) -> list[str]:
    _, alive = psutil.wait_procs(processes, timeout=3)
    return [
        *(f"process {each.pid} is left" for each in alive if each.status() != psutil.STATUS_ZOMBIE),
        *(f"{path} is left" for path in (*out.glob(".work"), *out.glob(".outgoing/*"), *staged)),
    ]


def main(slides: int = 500, kills: int = 100, mishaps: int = 30, seed: int = 0) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (stored := Path(folder, "orthanc")).mkdir()
        server = Orthanc(stored)
        try:
            soaked = soak(Path(folder), slides, kills, mishaps, seed, server)
        finally:
            server.stop()
    print(f"{slides} slides; {dict(soaked.events)}; {len(soaked.faults)} faults")
    print(*soaked.faults, sep="\n")
    raise typer.Exit(bool(soaked.faults))


if __name__ == "__main__":
    typer.run(main)
