"""Lays out the folders that the shipped tissue and ink models are trained on.

python -m benchmarks.ink_masks_data DATA OUT
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from stainqc import Pixels, open_slide, resize
from stainqc.learn.plain_labels import NO, UNSURE, YES, plain_tissue
from stainqc.testing import Section, make_slide

# Thumbnails of one slide take the split of the first.
_DUPLICATES = {304: 266, 253: 251, 312: 305, 62: 61, 197: 194, 192: 187}
# Their cracks and dirt, or their faint red pen, defeat the labelling rules.
_MISLABELLED = ("071", "082", "083", "very-low-nuclei", "high-nuclei-score-red", "no-tissue-red")
# These, and the slide with margin dye, stay out so that false ink can be measured on them.
HELD_OUT_CLEAN = (
    "tupac_424",
    "tupac_498",
    "tupac_pink",
    "template4",
    "tcga-lung",
    "medium-nuclei-score-level2",
)
THUMBNAIL_MPP = 25.0
_MOSAIC = 7


def thumbnails(data: Path, split: str) -> list[Path]:
    """The inked thumbnails for `training`, `validation` or `test`."""

    def split_of(path: Path) -> str:
        number = _DUPLICATES.get(int(path.stem), int(path.stem))
        return "test" if number % 4 == 0 else "validation" if number % 8 == 1 else "training"

    return [path for path in sorted((data / "ink/mskcc").glob("*.jpg")) if split_of(path) == split]


def read(path: Path, long_side: int = 1600) -> Pixels:
    with open_slide(path) as slide:
        return slide.read(slide.box, max(max(slide.box.shape) / long_side, 1))


def lay_out(data: Path, out: Path) -> None:
    def files(*folders: str) -> list[Path]:
        paths = [path for folder in folders for path in sorted((data / folder).rglob("*.*"))]
        return [path for path in paths if not path.stem.endswith("_mask")]

    slides = [
        data / "slides" / name for name in ("tcga-cr-7395-01a-01-ts1.svs", "CropBreastSlide.tiff")
    ]
    folders = {
        "inked/thumbnails": thumbnails(data, "training"),
        "inked/others": files("ink/histolab", "ink/assorted", "ink/tupac"),
        "clean/thumbnails": files("clean/thumbnails", "artefacts/ihc", "artefacts/coverslip"),
        "clean/fields": files("clean/histolab", "clean/assorted", "artefacts/glass") + slides,
    }
    for folder, paths in folders.items():
        for path in paths:
            if path.name.startswith(_MISLABELLED + HELD_OUT_CLEAN):
                continue
            target = out / folder / f"{path.stem}.jpg"
            if folder == "inked/thumbnails":
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(path.read_bytes())
            else:
                _save(read(path), target)
    for path in files("artefacts/coverslip"):
        _label_coverslip(path, out / "clean/thumbnails")
    for index, path in enumerate(files("clean/camelyon17")):
        _save(read(path), out / "clean/cells" / f"camelyon-{index}.jpg")
    for lab in sorted(path for path in (data / "mitoses").iterdir() if path.is_dir()):
        _save_mosaics(lab, out / "clean/cells")
    _save_generated(out / "clean/generated")


def _save(picture: Pixels, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path, quality=80)


def _label_coverslip(path: Path, out: Path) -> None:
    """The rules take lines of mountant for tissue, so only broad pieces keep their label."""
    picture = read(path)
    labels = plain_tissue(picture, np.full(picture.shape[:2], NO, np.uint8))
    square = np.ones((35, 35), np.uint8)
    broad = cv2.morphologyEx(labels, cv2.MORPH_OPEN, square, borderValue=0) == YES
    labels[(labels == YES) & ~broad] = UNSURE
    edge = read(path.with_stem(f"{path.stem}_mask")).max(2)
    labels[(cv2.dilate(edge, square) > 0) & ~broad] = NO
    Image.fromarray(labels).save(out / f"{path.stem}.tissue.png")


def _save_mosaics(lab: Path, out: Path) -> None:
    """Neighbouring patches come from the same slide, and so make up a field in its colours."""
    paths = sorted(lab.rglob("*.jpg"))
    for start in range(0, len(paths) - _MOSAIC**2, max(len(paths) // 5, _MOSAIC**2)):
        patches = [np.asarray(Image.open(path)) for path in paths[start : start + _MOSAIC**2]]
        whole = [resize(patch, (64, 64)) for patch in patches if patch.max(2).min() > 12]
        if whole:
            rows = np.resize(np.array(whole), (_MOSAIC, _MOSAIC, 64, 64, 3))
            _save(np.vstack([np.hstack(row) for row in rows]), out / f"{lab.name}-{start}.jpg")


def _save_generated(out: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for seed, mpp in enumerate((1, 2, 5, 8, 8, 16, 16, 30), 100):
            slide = make_slide(
                Path(folder, "a.png"), width=640, height=480, mpp=mpp, seed=seed, tissue=[Section()]
            )
            _save(read(slide.path), out / f"{seed}.jpg")
            Image.fromarray(slide.tissue.levels).save(out / f"{seed}.tissue.png")


if __name__ == "__main__":
    lay_out(Path(sys.argv[1]), Path(sys.argv[2]))
