"""A large slide of real tissue under generated ink, stored as Aperio's scanners store theirs."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import typer

from stainqc import Box, Pixels, open_slide
from stainqc.slide.jpeg import JpegStyle
from stainqc.slide.pyramid import Pyramid
from stainqc.testing.painter import Painter

from .standard import STANDARD

_SCENE = replace(STANDARD, width=35_011, height=27_307, tissue=(), seed=5)
# Off the source's JPEG blocks, so that the mosaic does not compress unusually well.
_SHIFT = 3


def main(source: Path, target: Path) -> None:
    """Mirrors a small real slide over the whole canvas."""
    with open_slide(source) as slide:
        tissue = slide.read(slide.box.grown(-_SHIFT))
    tissue = np.pad(tissue, [(0, len(tissue)), (0, tissue.shape[1]), (0, 0)], "symmetric")
    pen = Painter(_SCENE)

    def paint(box: Box) -> Pixels:
        rows = tissue.take(range(box.y, box.bottom), 0, mode="wrap")
        under = rows.take(range(box.x, box.right), 1, mode="wrap")
        return cv2.multiply(under, pen.paint(box), scale=1 / np.mean(_SCENE.glass))

    whole, style = Box(0, 0, _SCENE.width, _SCENE.height), JpegStyle(70, True, (1, 1))
    Pyramid(whole, paint, style, tile_size=240, mpp_xy=(_SCENE.mpp, _SCENE.mpp)).write(target)


if __name__ == "__main__":
    typer.run(main)
