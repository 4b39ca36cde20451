"""Whether each stain, and blood, comes back in its own colour from under GENERATED ink.

python -m benchmarks restore_stains SLIDES [--split validation] [--model FILE]

A strip of each real slide gets strokes across its densest tissue, and across blood if it has any.
The restorer is told where they are.
"""

import argparse
import itertools
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

from stainqc import Box, Pixels, geojson, open_slide
from stainqc.learn import lay_ink
from stainqc.testing import PENS

from .real_slides.labels import SPLITS, LabelledSlide, drawn, labelled_slides
from .restore import EDGE_UM, delta_e, restored

# So long a strip at this scale is restored as a whole slide is.
_MPP, _SHAPE = 4.0, (384, 2048)
_STROKE_UM = 700
_OVERVIEW_MPP = 32
_LEAST_BLOOD = 0.15
_POOL_PIXELS = 12


def is_tissue(pixels: Pixels) -> np.ndarray:
    return (pixels.min(2) < 215) & (pixels.max(2) > 60)


def is_blood(pixels: Pixels) -> np.ndarray:
    red, green, blue = np.moveaxis(pixels.astype(int), 2, 0)
    return (red - blue > 40) & (red - green > 80)


def strips(labelled: LabelledSlide) -> Iterator[tuple[str, Pixels, np.ndarray]]:
    """A row's name, a strip, and the pixels that count."""
    sought = {labelled.stain: is_tissue} | ({"blood": is_blood} if labelled.stain == "H&E" else {})
    with open_slide(labelled.path, labelled.mpp) as slide:
        coarse, fine = _OVERVIEW_MPP / labelled.mpp, _MPP / labelled.mpp
        overview = slide.read(slide.box, coarse)
        faults = labelled.marked("pen", "bubble", "edge", "dust")
        sound = ~drawn(faults, overview.shape, max(overview.shape) / 1000)
        for name, counts in sought.items():
            shares = cv2.blur(
                np.float32(counts(overview) & sound), (_STROKE_UM // _OVERVIEW_MPP,) * 2
            )
            _, most, _, (x, y) = cv2.minMaxLoc(shares)
            if name != "blood" or most > _LEAST_BLOOD:
                height, width = (round(side * fine) for side in _SHAPE)
                left, top = int(x * coarse) - width // 2, int(y * coarse) - height // 2
                box = Box(left, top, width, height)
                strip = _mirrored(slide.read(box & slide.box, fine), box & slide.box, box, fine)
                yield name, strip, counts(strip)


def _mirrored(pixels: Pixels, part: Box, whole: Box, downsample: float) -> Pixels:
    """The strip, from the part of it that lies on the slide."""
    top, left = (round(gap / downsample) for gap in (part.y - whole.y, part.x - whole.x))
    padding = (top, _SHAPE[0]), (left, _SHAPE[1]), (0, 0)
    return np.pad(pixels, padding, "symmetric")[: _SHAPE[0], : _SHAPE[1]]


def under_a_stroke(clean: Pixels, pen: str, path: Path) -> np.ndarray:
    """Writes the inked strip and its mask, and gives the mask."""
    height, width = clean.shape[:2]
    ink = np.tile(np.abs(np.arange(width) - width / 2) < _STROKE_UM / _MPP / 2, (height, 1))
    thickness = torch.tensor(cv2.GaussianBlur(np.float32(ink), (0, 0), EDGE_UM / _MPP))
    light = torch.tensor(clean).permute(2, 0, 1)[None] / 255
    inked = lay_ink(light, thickness[None, None], torch.tensor([PENS[pen]]), blended=0)
    pixels = (inked[0].permute(1, 2, 0) * 255).round().byte().numpy()
    Image.fromarray(pixels).save(path, quality=90, subsampling=0)
    with open_slide(path, _MPP) as slide:
        path.with_suffix(".ink.geojson").write_text(geojson({"ink": slide.mask(ink)}))
    return ink


def errors(inked: Pixels, result: Pixels, clean: Pixels, where: np.ndarray) -> list[float]:
    """ΔE00 of the pixels before and after, and of their mean colour after."""
    first, second = (np.uint8([[one[where].mean(0)]]) for one in (result, clean))
    cast = delta_e(first, second, np.ones((1, 1), bool))
    return [delta_e(inked, clean, where), delta_e(result, clean, where), cast]


def blood_lost(result: Pixels, clean: Pixels, inked: np.ndarray, seen: np.ndarray) -> float:
    """The percentage of the blood under ink that was restored with under half of its redness."""
    result, clean = (cv2.blur(one, (_POOL_PIXELS,) * 2).astype(int) for one in (result, clean))
    after, before = (one[..., 0] - one[..., 2] for one in (result, clean))
    blood = is_blood(clean) & inked
    return 100 * np.count_nonzero(blood & seen & (2 * after < before)) / max(blood.sum(), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slides", type=Path)
    parser.add_argument("--split", choices=SPLITS, default="test")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--pictures", type=Path, help="a folder for inked, restored and clean")
    given = parser.parse_args()
    torch.manual_seed(0)
    rows, turns = defaultdict(list), itertools.cycle(PENS)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "inked.jpg"
        for labelled in labelled_slides(given.slides, given.split):
            for name, clean, counted in strips(labelled):
                # H&E is plentiful, so its slides take the pens in turn.
                for pen in [next(turns)] if name == "H&E" else PENS:
                    ink = under_a_stroke(clean, pen, path)
                    where, row = ink & counted, f"{name}, {'red' if pen == 'red' else 'other'} pen"
                    inked, result, masks = restored(path, _MPP, model=given.model)
                    hidden = (masks["opaque"] & masks["tissue"]).resized(where.shape).pixels
                    lost = blood_lost(result, clean, ink, ~hidden) if name == "blood" else 0
                    seen = where & ~hidden
                    found = errors(inked, result, clean, seen) if seen.any() else [np.nan] * 3
                    rows[row].append([100 * hidden[where].mean(), lost, *found])
                    if given.pictures:
                        picture = given.pictures / f"{name} {labelled.name} {pen}.png"
                        _save([inked, result, clean], picture)
    print("| | strokes | % opaque | % blood lost | ΔE00 inked | restored | of the mean | worst |")
    for name, found in sorted(rows.items()):
        figures = [*np.nanmean(found, 0), np.nanmax(found, 0)[-1]]
        print(f"| {name} | {len(found)} | " + " | ".join(f"{one:.1f}" for one in figures) + " |")


def _save(strips: list[Pixels], path: Path) -> None:
    height, width = _SHAPE
    middles = [strip[:, (width - height) // 2 : (width + height) // 2] for strip in strips]
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.hstack(middles)).save(path)


if __name__ == "__main__":
    main()
