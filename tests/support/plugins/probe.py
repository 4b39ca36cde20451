"""Quick stages for testing the host. A word in the slide's name makes them misbehave."""

import errno
import os
import signal
import time
from pathlib import Path

import numpy as np

from stainqc import Box, Correction, Findings, JudgeOnly, Stage, StageSettings, rescan


def misbehave(path, step):
    name = path.name
    if "signed" in name:
        path.with_name(f".{step}").write_text(f"{os.getpid()} {os.nice(0)}")
    if f"{step}-crash" in name:
        os.kill(os.getpid(), signal.SIGFPE)
    gate = Path(os.environ.get("PROBE_GATE", "/"))
    if f"{step}-exit" in name or (f"{step}-flaky" in name and not gate.exists()):
        os._exit(3)
    if f"{step}-killed" in name:
        os.kill(os.getpid(), signal.SIGKILL)
    if f"{step}-fork" in name and (child := os.fork()):
        os.waitpid(child, 0)
    if f"{step}-stale-handle" in name and not gate.exists():
        raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))
    if f"{step}-hang" in name:
        time.sleep(3600)
    if f"{step}-hog" in name:
        hoard = []
        while len(hoard) < 40:
            hoard.append(np.ones(50_000_000, np.uint8))
            time.sleep(0.05)
    if f"{step}-raise" in name:
        raise RuntimeError("as asked")
    while f"{step}-gated" in name and not gate.exists():
        time.sleep(0.05)


class Probe(Stage):
    """Asks for a rescan of a dark slide."""

    name = "probe"
    gives = ("corner",)
    sidecars = (".probe.txt",)

    class Settings(StageSettings):
        darkest: JudgeOnly[float] = 100

    def measure(self, scan):
        misbehave(scan.slide.path, "judge")
        sidecar = scan.sidecar(".probe.txt")
        corner = scan.mask(np.array([[True, False], [False, False]]))
        measurements = {"brightness": scan.overview().mean(), "edited": bool(sidecar)}
        return Findings(measurements, {"corner": corner.regions()}, masks={"corner": corner})

    def judge(self, findings):
        if findings.measurements["brightness"] < self.settings.darkest:
            yield rescan("The slide is too dark.", findings.region("corner"))


class Darken(Stage):
    """Halves the upper left quarter."""

    name = "darken"
    needs = ("corner",)
    required = False

    def measure(self, scan):
        return Findings()

    def correction(self, scan, findings):
        misbehave(scan.slide.path, "render")
        return Halve(Box(0, 0, scan.slide.width // 2, scan.slide.height // 2))


class Halve(Correction):
    description = "darkened"

    def __init__(self, box):
        self.box = box

    def touches(self, box):
        return bool(box & self.box)

    def apply(self, pixels, box):
        pixels[(box & self.box).within(box)] //= 2
        return pixels
