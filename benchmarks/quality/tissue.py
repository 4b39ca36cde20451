"""How well the tissue stage finds tissue.

python -m benchmarks tissue DATA [--split validation]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from stainqc import examine
from stainqc.learn import plain_ink, plain_tissue
from stainqc.learn.plain_labels import UNSURE, YES

from .ink_masks_composed import KINDS, PEN_COLOURS, composed
from .ink_masks_data import THUMBNAIL_MPP, read, thumbnails


def tissue_of(path: Path, mpp: float, shape: tuple[int, ...]) -> np.ndarray:
    with examine(path, stages=["tissue"], mpp=mpp) as scan:
        return scan.masks["tissue"].resized(shape).pixels


def dice(first: np.ndarray, second: np.ndarray) -> float:
    return float(2 * (first & second).sum() / (first.sum() + second.sum()))


def composed_slides(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for kind in KINDS:
            pens = [*PEN_COLOURS] * 2 if kind == "ringed by pen" else [None] * 8
            scores = [
                dice(tissue_of(slide.path, slide.mpp, slide.tissue.shape), slide.tissue)
                for slide in composed(data, Path(folder), kind, pens)
            ]
            print(f"Generated, {kind}: Dice {np.mean(scores):.3f}, worst {min(scores):.3f}")


def real_thumbnails(data: Path, split: str) -> None:
    scores, labelled = [], []
    for path in thumbnails(data, split):
        picture = read(path)
        labels = plain_tissue(picture, plain_ink(picture))
        known = labels != UNSURE
        scores.append(dice(tissue_of(path, THUMBNAIL_MPP, labels.shape) & known, labels == YES))
        labelled.append(known.mean())
    print(
        f"{len(scores)} {split} thumbnails, {np.mean(labelled):.0%} of pixels model-labelled: "
        f"Dice {np.mean(scores):.3f}, worst {min(scores):.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    given = parser.parse_args()
    composed_slides(given.data)
    real_thumbnails(given.data, given.split)


if __name__ == "__main__":
    main()
