"""Small inputs through each interface, where fixed costs show."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import typer

import stainqc
from stainqc.testing import make_slide

from .standard import STANDARD, cpu_seconds, standard_slide

_COMMAND = [sys.executable, "-m", "stainqc"]
_KINDS = 10
_GLANCE_SECONDS = 2
_IDLE_PLUGIN = """
from stainqc import Findings, Stage

class Idle(Stage):
    name = "idle"

    def measure(self, scan):
        return Findings()

    def correction(self, scan, findings):
        return None
"""


def show(what: str, work: Callable[[], object], count: int = 1) -> None:
    started = time.perf_counter()
    cpu = cpu_seconds(work)
    print(
        f"{what:52}{(time.perf_counter() - started) / count:8.3f} s {cpu / count:8.3f} CPU s",
        flush=True,
    )


def command(*arguments: object) -> Callable[[], object]:
    return lambda: subprocess.run(
        [*_COMMAND, *map(str, arguments)], capture_output=True, check=True
    )


def page_tiles(out: Path, *, from_worklist: bool) -> None:
    serve = [*_COMMAND, "serve", "--out", out, "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        url = re.search(r"http://\S+", server.stdout.readline())[0]
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open

        def screenful(level: int) -> None:
            column, row = (
                side // 2 // (512 << level) for side in (STANDARD.width, STANDARD.height)
            )
            for index in range(9):
                place = f"{level}/{column + index % 3 - 1}/{row + index // 3 - 1}"
                fetch(f"{url}/api/slides/1/tiles/original/{place}.jpg").read()

        def open_slide() -> None:
            fetch(f"{url}/slides/1").read()
            screenful(2)

        fetch(f"{url}/healthz").read()
        if from_worklist:
            fetch(url).read()
            time.sleep(_GLANCE_SECONDS)
        way = "the worklist" if from_worklist else "a link"
        show(f"page: a slide and nine tiles, from {way}", open_slide)
        for level in (0, 1, 3) if from_worklist else ():
            show(f"page: a tile at 1/{2**level} scale", lambda level=level: screenful(level), 9)
        server.terminate()


def host_alone(folder: Path, thumbnails: Path) -> None:
    """Both jobs with a stage that does nothing, at two sizes, to show whether the cost grows."""
    (folder / "idle.py").write_text(_IDLE_PLUGIN)
    (folder / "idle.toml").write_text(f"plugins = '{folder}'\nstages = ['idle']\nmpp = 20")
    paths = sorted(thumbnails.iterdir())
    for count in (max(len(paths) // 4, 1), len(paths)):
        flags = ("--config", folder / "idle.toml", "--out", folder / f"idle-{count}")
        work = command("run", *paths[:count], *flags)
        show(f"run with an idle stage: each of {count:,}", work, count)


def main(thumbnails: int = 1000) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name, "thumbnails"), Path(name, "out")
        for number in range(thumbnails):
            path = folder / f"{number}.jpg"
            if number < _KINDS:
                make_slide(path, replace(STANDARD, width=1024, height=768, mpp=20, seed=number))
            else:
                shutil.copy(folder / f"{number % _KINDS}.jpg", path)
        show("python -c pass", lambda: subprocess.run([sys.executable, "-c", "pass"]))
        show("stainqc --help", command("--help"))
        show(
            "run: one thumbnail",
            command("run", folder / "0.jpg", "--mpp", 20, "--out", Path(name, "one")),
        )
        host_alone(Path(name), folder)
        many = command("run", folder, "--mpp", 20, "--out", out)
        show(f"run: each of {thumbnails:,} thumbnails", many, thumbnails)
        show("run again, with nothing to do: each", many, thumbnails)
        for kind in ("json", "csv", "histoqc"):
            show(
                f"export {kind}: each",
                command("export", "--out", out, "--format", kind),
                thumbnails,
            )
        show("status", command("status", "--out", out))
        show("rejudge --preview: each", command("rejudge", "--out", out, "--preview"), thumbnails)
        for number, call in enumerate(("the first call", "a later call")):
            path = folder / f"{number}.jpg"
            show(
                f"stainqc.run on a thumbnail: {call}",
                lambda path=path: stainqc.run(path, Path(name, "api"), mpp=20),
            )
        whole = Path(name, "whole")
        show(
            "stainqc.run on the standard slide, no render",
            lambda: stainqc.run(standard_slide(), whole, render=False),
        )
        for from_worklist in (False, True):
            page_tiles(whole, from_worklist=from_worklist)


if __name__ == "__main__":
    typer.run(main)
