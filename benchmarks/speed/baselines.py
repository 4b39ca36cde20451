"""Rendering beside what a lab would otherwise run: a plain script, and the CycleGAN."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import stainqc

from .slide import SlideName, rendered, slide_named, small_slide
from .standard import cpu_seconds

# It runs in the peer's own Python. Every seventh tile is done, and the time scaled up.
_PLAIN_SCRIPT = """
import json, sys, tempfile, time
import numpy as np, openslide, tifffile, torchstain

slide, side, every = openslide.OpenSlide(sys.argv[1]), 1024, 7
width, height = slide.dimensions
corners = [(x, y) for y in range(0, height, side) for x in range(0, width, side)]
read = lambda corner: np.array(slide.read_region(corner, 0, (side, side)).convert("RGB"))
normalizer = getattr(torchstain.normalizers, sys.argv[2])(backend="numpy")
normalizer.fit(read((width // 2, height // 2)))

def tiles():
    for corner in corners[::every]:
        tile = read(corner)
        if (tile.min(-1) < 220).mean() > 0.05:  # bare glass is let through
            made = normalizer.normalize(tile, **({"stains": False} if "Mac" in sys.argv[2] else {}))
            tile = np.asarray(made[0] if isinstance(made, tuple) else made, np.uint8)
        yield tile

started, count = time.process_time(), len(corners[::every])
with tempfile.TemporaryDirectory() as folder:
    shape = (side * count, side, 3)
    options = dict(tile=(side, side), compression="jpeg", compressionargs={"level": 80})
    tifffile.imwrite(f"{folder}/a.tiff", tiles(), shape=shape, dtype="u1", **options)
print(json.dumps((time.process_time() - started) * len(corners) / count))
"""
_CYCLEGAN_SIDE = 1000


def plain_script(python: Path, slide: Path, normalizer: str) -> float:
    return json.loads(subprocess.check_output([python, "-c", _PLAIN_SCRIPT, slide, normalizer]))


def cyclegan(slide: Path) -> float:
    """Timed on one square that is all ink, and scaled to the inked area."""
    with stainqc.examine(
        slide, stages=["restore"], stage={"restore": {"method": "cyclegan"}}
    ) as scan:
        ink = scan.masks["ink"]
        rows, columns = ink.grown(-0.71 * _CYCLEGAN_SIDE).pixels.nonzero()
        x, y = (round(axis[len(axis) // 2] * ink.downsample) for axis in (columns, rows))
        square = stainqc.Box(x, y, 0, 0).grown(_CYCLEGAN_SIDE // 2)
        (correction,) = scan.corrections
        padded = square.grown(correction.margin)
        pixels = scan.read(padded)
        seconds = cpu_seconds(lambda: correction.apply(pixels, padded))
        return seconds * ink.share * np.prod(scan.slide.box.shape) / np.prod(padded.shape)


def main(
    slide: SlideName = "standard",
    torchstain_python: Annotated[Path | None, typer.Option(help="It has torchstain.")] = None,
) -> None:
    def show(work: str, ours: float, peer: str, theirs: float) -> None:
        print(f"{work} {ours:.1f} CPU s; {peer} {theirs:.0f}: {theirs / ours:.1f}×", flush=True)

    # Idle threads spin, which would count against the peers.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    path = slide_named(slide)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rendered(small_slide(), folder, None, 1)
        if torchstain_python:
            both = rendered(path, folder, None, 1)[0].cpu
            for method in ("MacenkoNormalizer", "ReinhardNormalizer"):
                show("ink and stain", both, method, plain_script(torchstain_python, path, method))
        ink = rendered(path, folder, ["restore"], 1)[0].cpu
        show("ink alone", ink, "the CycleGAN on the inked area", cyclegan(path))


if __name__ == "__main__":
    typer.run(main)
