"""Lays out the folders that the shipped tissue and ink models are trained on.

python -m benchmarks ink_masks_data DATA OUT
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from stainqc import Pixels, open_slide, resize
from stainqc.bitmaps import dilated, opened
from stainqc.colour import glass_colour
from stainqc.learn.plain_labels import NO, UNSURE, YES, plain_ink, plain_tissue
from stainqc.testing import Section, make_slide

# Thumbnails of one slide take the split of the first.
_DUPLICATES = {304: 266, 253: 251, 312: 305, 62: 61, 197: 194, 192: 187}
# Their cracks and dirt defeat the labelling rules.
_MISLABELLED = ("071", "082", "083")
# The rules miss brown and pale red pen, which absorb blue more than red. For each picture that has
# some: the width of a median that removes the tissue, and the differences that mean no and yes.
_WARM_PENS = {
    "thumb-blue-brown-green": (5, 0.22, 0.4),
    "diagnostic-slide-thumb-rgb": (3, 0.15, 0.35),
    "red_slide-pen": (3, 0.45, 0.8),
    "high-nuclei-score-red-pen-level1": (31, 0.25, 0.5),
    "very-low-nuclei-score-red-pen-level1": (21, 0.04, 0.16),
    "no-tissue-red-pen": (9, 0.04, 0.2),
}
# Left, top, right and bottom of margin dye, crushed tissue and coverslip edges that pass for pen.
_NOT_PEN = {
    "003": (700, 0, 1024, 20),
    "079": (400, 0, 1024, 20),
    "147": (200, 525, 270, 600),
    "262": (285, 560, 345, 630),
}
_NO_TISSUE = ("no-tissue", "blank_glass", "bubble_or_mountant")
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
            _label(path, target)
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


def _label(source: Path, path: Path) -> None:
    """Masks for the pictures that the rules are known to get wrong."""
    picture = read(source)
    if path.stem in _NOT_PEN:
        labels = Image.fromarray(plain_ink(picture))
        labels.paste(NO, _NOT_PEN[path.stem])
        labels.save(path.with_suffix(".ink.png"))
    if path.stem.startswith(_NO_TISSUE):
        Image.new("L", picture.shape[1::-1]).save(path.with_suffix(".tissue.png"))
    if path.stem in _WARM_PENS:
        width, no, yes = _WARM_PENS[path.stem]
        light = (cv2.medianBlur(picture, width) + 1.0) / glass_colour(picture)
        warmth, labels = np.log(light[..., 0] / light[..., 2]), plain_ink(picture)
        pen = opened(warmth > yes, 2)
        doubtful = dilated(opened(warmth > no, 1), 3)
        labels = np.where(pen, YES, np.maximum(labels, doubtful * UNSURE))
        Image.fromarray(labels.astype(np.uint8)).save(path.with_suffix(".ink.png"))


def _label_coverslip(path: Path, out: Path) -> None:
    """The rules take lines of mountant for tissue, and doubt smudges. Both are grey."""
    picture = read(path)
    labels = plain_tissue(picture, np.full(picture.shape[:2], NO, np.uint8))
    square = np.ones((35, 35), np.uint8)
    broad = cv2.morphologyEx(labels, cv2.MORPH_OPEN, square, borderValue=0) == YES
    labels[(labels == YES) & ~broad] = UNSURE
    edge = read(path.with_stem(f"{path.stem}_mask")).max(2)
    lines = np.where(edge > 127, YES, dilated(edge > 127, 8) * UNSURE).astype(np.uint8)
    Image.fromarray(lines).save(out / f"{path.stem}.edge.png")
    labels[(cv2.dilate(edge, square) > 0) & ~broad] = NO
    labels[~dilated(_stained(picture), 20)] = NO
    Image.fromarray(labels).save(out / f"{path.stem}.tissue.png")


def _stained(picture: Pixels) -> np.ndarray:
    """Eosin and haematoxylin take more green than blue, and DAB more blue than red."""
    red, green, blue = np.moveaxis(cv2.blur(picture, (5, 5)) / glass_colour(picture), 2, 0)
    return opened((blue - green > 0.02) | (red - blue > 0.12), 2)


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
