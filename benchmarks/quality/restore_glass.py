"""How much real pen on bare glass stays visible in the corrected copies of inked thumbnails.

python -m benchmarks restore_glass DATA [--every 2]
"""

import argparse
from pathlib import Path

import numpy as np

from stainqc import examine

from .ink_masks_data import thumbnails

_MPP = 25
# Pen is what is this many levels darker than the glass, and it shows from the second figure.
_PEN_LEVELS, _VISIBLE_LEVELS = 30, 8
# In pixels. Glass nearer than this to the tissue mask may hold tissue.
_FROM_TISSUE = 3


def counted(path: Path) -> tuple[int, int]:
    """The pixels of the pen that was found on glass, and those of them that still show."""
    with examine(path, stages=["restore"], mpp=_MPP) as scan:
        before, after = (scan.read(scan.slide.box, corrected=one) for one in (False, True))
        ink, tissue = (scan.masks[name].resized(before.shape) for name in ("ink", "tissue"))
    bare, near_ink = ~tissue.grown(_FROM_TISSUE).pixels, ink.grown(2).pixels
    glass = np.median(before[bare & ~near_ink], axis=0)
    pen = bare & near_ink & ((glass - before).max(2) > _PEN_LEVELS)
    return int(pen.sum()), int((np.abs(after[pen] - glass).max(1) > _VISIBLE_LEVELS).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="takes one thumbnail in so many")
    given = parser.parse_args()
    paths = thumbnails(given.data, "test")[:: given.every]
    pen, visible = np.array([counted(path) for path in paths]).T
    shares = visible / np.maximum(pen, 1)
    print(f"{len(paths)} thumbnails: {visible.sum() / pen.sum():.2%} of the pen on glass shows.")
    print(f"The worst is {paths[shares.argmax()].name}, with {shares.max():.1%}.")


if __name__ == "__main__":
    main()
