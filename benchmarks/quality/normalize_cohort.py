"""What normalization leaves of real slides' contrast, colour and red cells.

python -m benchmarks normalize_cohort SLIDES [--split validation] [--pictures FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.color import rgb2lab

import stainqc
from stainqc import Box, Pixels, Scan
from stainqc.colour import Sample

from .real_slides.labels import SPLITS, labelled_slides

_SIDE, _CLOSE_MPPS = 300, (4.0, 0.5)
# Red cells are what is this vivid in a*, and on the red side of magenta.
_RED_A, _FEWEST_RED_PIXELS = 35, 30


def recoloured(scan: Scan, pixels: Pixels) -> Pixels:
    """By the normalization's table, which is the last correction."""
    return scan.corrections[-1].apply(pixels.copy(), Box(0, 0, pixels.shape[1], pixels.shape[0]))


def described(lab: np.ndarray, red: np.ndarray) -> list[float]:
    """Contrast, spread of colour, and the red cells' a* and hue."""
    a, b = lab[red, 1:].mean(0) if red.sum() >= _FEWEST_RED_PIXELS else (np.nan, np.nan)
    return [lab[:, 0].std(), np.sqrt(lab[:, 1:].var(0).sum()), a, np.degrees(np.arctan2(b, a))]


def picture(scan: Scan, sample: Sample) -> Pixels:
    """Three zooms, each as scanned and as normalized."""
    fullest = max(sample.fields, key=lambda field: field.pixels.std()).box
    views = [stainqc.resize(scan.overview(), (_SIDE, _SIDE))]
    for mpp in _CLOSE_MPPS:
        shrink = max(mpp / scan.mpp, 1)
        box = Box(fullest.x + 64, fullest.y + 64, 0, 0).grown(round(_SIDE * shrink / 2))
        views.append(stainqc.resize(scan.read(box, shrink), (_SIDE, _SIDE)))
    return np.hstack([one for view in views for one in (view, recoloured(scan, view))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slides", type=Path)
    parser.add_argument("--split", choices=SPLITS, default="test")
    parser.add_argument("--pictures", type=Path)
    given, rows = parser.parse_args(), []
    for slide in labelled_slides(given.slides, given.split):
        with stainqc.examine(slide.path, stages=["normalize"]) as scan:
            if not scan.corrections:
                continue
            sample = stainqc.sample_tissue(scan, without="ink")
            colours = sample.all_colours[sample.stained][None]
            before, after = (rgb2lab(one)[0] for one in (colours, recoloured(scan, colours)))
            red = (before[:, 1] > _RED_A) & (before[:, 2] > 0)
            rows.append([described(before, red), described(after, red)])
            if given.pictures:
                given.pictures.mkdir(parents=True, exist_ok=True)
                Image.fromarray(picture(scan, sample)).save(given.pictures / f"{slide.name}.png")
    found = np.array(rows)
    print(f"| {len(found)} slides | before | after | kept | kept by the half that had most |")
    for column, name in enumerate(("contrast", "spread of colour")):
        pairs = found[:, :, column]
        (old, new), most = pairs.mean(0), pairs[pairs[:, 0] >= np.median(pairs[:, 0])].mean(0)
        print(f"| {name} | {old:.1f} | {new:.1f} | {new / old:.0%} | {most[1] / most[0]:.0%} |")
    for column, name in ((2, "a* of red cells"), (3, "their hue in degrees")):
        (old, new), count = np.nanmean(found[:, :, column], 0), np.isfinite(found[:, 0, 2]).sum()
        print(f"| {name}, on {count} slides | {old:.0f} | {new:.0f} |")


if __name__ == "__main__":
    main()
