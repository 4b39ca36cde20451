"""The slides that `stainqc demo` starts with: one of each kind of ending."""

import os
from pathlib import Path

from .scene import Blur, Scene, Stroke, ring
from .slides import make_slide

_SAMPLES = {
    "clean.tiff": Scene(),
    "circled-in-blue.tiff": Scene(seed=1, ink=[Stroke(ring(0.45, 0.5, 0.27), "blue", 260)]),
    "out-of-focus.tiff": Scene(seed=2, blur=[Blur(0, 0, 0.55, 0.6)]),
    "opaque-ink.tiff": Scene(seed=3, ink=[Stroke(colour="black", thickness=5)]),
    "half-copied.tiff": Scene(width=1024, height=768),
}


def write_samples(inbox: Path) -> None:
    for name, scene in _SAMPLES.items():
        make_slide(inbox / name, scene)
    cut = inbox / "half-copied.tiff"
    os.truncate(cut, cut.stat().st_size // 2)
