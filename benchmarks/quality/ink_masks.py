"""How well the ink stage finds pen, and how often it finds what is not there.

python -m benchmarks ink_masks DATA [--split validation] [--model FILE]
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from stainqc import examine
from stainqc.learn import plain_ink, plain_tissue
from stainqc.learn.plain_labels import NO, YES

from .ink_masks_composed import PEN_COLOURS, composed
from .ink_masks_data import HELD_OUT_CLEAN, THUMBNAIL_MPP, read, thumbnails

# Estimated micrometres a pixel, by folder.
_INK_FREE = {
    "clean/thumbnails": 40,
    "clean/histolab": 1,
    "clean/assorted": 1,
    "clean/camelyon17": 0.5,
    "artefacts/coverslip": 25,
    "artefacts/ihc": 8,
    "artefacts/glass": 1,
    "artefacts/margin-dye": 4,
    "artefacts/tile-cleanup": 1,
    "nuclei": 0.4,
    "two-scanners": 0.5,
    "slides": 0.5,
}
_TRAINED_ON = (
    "clean/",
    "artefacts/coverslip",
    "artefacts/ihc",
    "artefacts/glass",
    "slides/tcga",
    "slides/Crop",
)
_NOT_BRIGHTFIELD_SLIDES = ("small_dicom", "test3-TRITC")


def masks_of(
    path: Path, mpp: float, shape: tuple[int, ...], **settings: Any
) -> dict[str, np.ndarray]:
    with examine(path, stages=["ink"], mpp=mpp, **settings) as scan:
        return {name: mask.resized(shape).pixels for name, mask in scan.masks.items()}


def real_thumbnails(data: Path, split: str, **settings: Any) -> None:
    counts, doubtful = [], 0
    for path in thumbnails(data, split):
        picture = read(path)
        labels = plain_ink(picture)
        inked, clean = labels == YES, (labels == NO) & (plain_tissue(picture, labels) == YES)
        masks = masks_of(path, THUMBNAIL_MPP, picture.shape, **settings)
        counts.append([[masks["ink"][where].sum(), where.sum()] for where in (inked, clean)])
        doubtful += masks["suspect"][masks["tissue"]].mean() > 0.001
    found, of = np.moveaxis(np.array(counts), 2, 0)
    (recall, false), each = found.sum(0) / of.sum(0), found / np.maximum(of, 1)
    print(f"{len(counts)} {split} thumbnails, model-labelled")
    print(f"  plainly inked pixels found {recall:.2%}, worst slide {each[:, 0].min():.2%}")
    print(f"  clean tissue called ink {false:.3%}, worst slide {each[:, 1].max():.3%}")
    print(f"  slides with suspect marks on over 0.1% of the tissue: {doubtful}")


def authors_masks(data: Path, **settings: Any) -> None:
    found = []
    for mask in sorted((data / "ink/histoqc").glob("*_mask.png")):
        truth = read(mask).max(2) > 127
        path = mask.with_name(mask.name.replace("_mask", ""))
        ink = masks_of(path, THUMBNAIL_MPP, truth.shape, **settings)["ink"]
        print(f"HistoQC's {path.stem}: recall {ink[truth].mean():.3f}")
        found.append(ink[truth])
    print(f"HistoQC's masks together: recall {np.concatenate(found).mean():.3f}")


def ink_free_files(data: Path) -> Iterator[tuple[Path, float, bool]]:
    """Each with its scale, and whether it was trained on."""
    for folder, mpp in _INK_FREE.items():
        for path in sorted((data / folder).rglob("*.*")):
            if not path.stem.endswith(("_mask", "-nuclei", *_NOT_BRIGHTFIELD_SLIDES)):
                seen = path.relative_to(data).as_posix().startswith(_TRAINED_ON)
                yield path, mpp, seen and not path.name.startswith(HELD_OUT_CLEAN)


def ink_free(data: Path, **settings: Any) -> None:
    shares: dict[bool, list[float]] = {False: [], True: []}
    for path, mpp, seen in ink_free_files(data):
        with examine(path, stages=["ink"], mpp=mpp, **settings) as scan:
            ink, suspect = scan.masks["ink"].share, scan.masks["suspect"].share
        shares[seen].append(ink)
        if max(ink, suspect) > 0.0005:
            print(f"  {path.relative_to(data)}: ink {ink:.3%}, suspect {suspect:.3%}")
    for seen, found in shares.items():
        over = sum(share > 0.0005 for share in found)
        which = "trained on" if seen else "held out"
        print(f"{len(found)} ink-free images, {which}: worst {max(found):.3%}, {over} over 0.05%")


def generated_ink(data: Path, **settings: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for pen in PEN_COLOURS:
            scores = []
            for slide in composed(data, Path(folder), "ordinary", [pen] * 4):
                ink = masks_of(slide.path, slide.mpp, slide.ink.shape, **settings)["ink"]
                both = (ink & slide.ink).sum()
                scores.append((both / slide.ink.sum(), 2 * both / (ink.sum() + slide.ink.sum())))
            recall, dice = np.mean(scores, 0)
            print(f"Generated {pen} ink on real fields: recall {recall:.3f}, Dice {dice:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    parser.add_argument("--model", type=Path)
    given = parser.parse_args()
    settings = {"stage": {"ink": {"model": given.model}}}
    real_thumbnails(given.data, given.split, **settings)
    if given.split == "test":
        authors_masks(given.data, **settings)
        ink_free(given.data, **settings)
        generated_ink(given.data, **settings)


if __name__ == "__main__":
    main()
