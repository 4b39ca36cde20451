"""Dice of the circled mask against the authors' outlines.

python -m benchmarks circled DATA [training|validation|test]
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.quality.ink_masks_data import THUMBNAIL_MPP, thumbnails
from stainqc import examine
from stainqc.testing import dice


def circled_dice(thumbnail: Path) -> float:
    """The authors' picture is white outside their outline."""
    drawn = np.array(
        Image.open(thumbnail.with_name(f"{thumbnail.stem}-circled.png")).convert("RGB")
    )
    with examine(thumbnail, stages=["ink"], mpp=THUMBNAIL_MPP) as scan:
        return dice(scan.masks["circled"], scan.mask(drawn.min(2) < 128))


def main(data: Path, split: str = "test") -> None:
    scores = {path.stem: circled_dice(path) for path in thumbnails(data, split)}
    values = list(scores.values())
    print(
        f"{len(values)} thumbnails: mean Dice {np.mean(values):.4f}, median {np.median(values):.4f}"
    )
    worst = sorted(scores, key=scores.__getitem__)[:6]
    print("worst:", ", ".join(f"{name} {scores[name]:.2f}" for name in worst))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
