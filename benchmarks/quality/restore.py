"""Ink removal under GENERATED ink: ΔE00 against the clean twin, through the masks that are found.

python -m benchmarks restore DATA [--split validation] [--every 3] [--method cyclegan]
"""

import argparse
import itertools
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from skimage.color import deltaE_ciede2000, rgb2lab

from stainqc import Mask, Pixels, examine, open_slide, resize
from stainqc.learn import lay_ink
from stainqc.testing import PENS, Scene, Stroke, make_slide

# Real ink-free pictures that the shipped model never trained on, with their scales.
FIELDS = {
    "validation": (
        ("clean/assorted/template1.png", 1.0),
        ("clean/histolab/tissue-level0-7352-*.png", 0.5),
        ("clean/histolab/medium-nuclei-score-level1-2.png", 2.0),
    ),
    "test": (("nuclei/*.jpg", 0.5),),
}
# The shares of plain multiplication and of alpha blending.
OPTICS = {"scanner": (0, 0), "multiplied": (1, 0), "blended": (0, 1)}
# µm a pixel, width and height. The strip is long enough to be restored as a whole slide is.
SCENES = (
    (0.25, 3072, 2304),
    (0.5, 16384, 1024),
    (1.0, 2048, 1536),
    (4.0, 1536, 1152),
    (25.0, 768, 576),
)
FOUND = 0.9
EDGE_UM = 18.0
# Where the stroke's own thickness has fallen to nothing, and the same again.
AWAY_UM = 6 * EDGE_UM


@dataclass(frozen=True)
class Case:
    group: str
    pen: str
    path: Path
    mpp: float
    clean: Pixels
    ink: np.ndarray


def generated_slides(folder: Path) -> Iterator[Case]:
    for seed, (mpp, width, height) in enumerate(SCENES):
        scene = Scene(width=width, height=height, mpp=mpp, seed=seed)
        with open_slide(make_slide(folder / "clean.tiff", scene)) as twin:
            clean = twin.read(twin.box)
        for pen in PENS:
            stroke = Stroke(((0.3, 0.0), (0.4, 0.5), (0.35, 1.0)), pen, min(800, width * mpp / 5))
            made = make_slide(folder / "inked.tiff", scene, ink=[stroke])
            ink = made.ink.resized(clean.shape).pixels
            yield Case(f"generated slide, {mpp:g} µm", pen, made.path, mpp, clean, ink)


def real_fields(data: Path, split: str, every: int, folder: Path) -> Iterator[Case]:
    """Each test field gets four of the twelve pairs of pen and optics, in turn."""
    kinds = itertools.cycle(itertools.product(OPTICS, PENS))
    files = [(path, mpp) for pattern, mpp in FIELDS[split] for path in sorted(data.glob(pattern))]
    torch.manual_seed(0)
    for path, mpp in files[::every]:
        clean = np.array(Image.open(path).convert("RGB"))
        for optics, pen in itertools.islice(kinds, 4 if split == "test" else 12):
            thickness = _stroke(clean.shape[:2], mpp)
            multiplied, blended = OPTICS[optics]
            inked = lay_ink(
                torch.tensor(clean).permute(2, 0, 1)[None] / 255,
                torch.tensor(thickness)[None, None],
                torch.tensor([PENS[pen]]),
                multiplied=multiplied,
                blended=blended,
            )
            pixels = (inked[0].permute(1, 2, 0) * 255).round().byte().numpy()
            Image.fromarray(pixels).save(folder / "inked.jpg", quality=90, subsampling=0)
            yield Case(
                f"real field, {optics}", pen, folder / "inked.jpg", mpp, clean, thickness > 0.5
            )


def _stroke(shape: tuple[int, int], mpp: float) -> np.ndarray:
    height, width = shape
    rise = torch.empty(2).uniform_(0.15, 0.45).mul(height).int().tolist()
    line = cv2.line(np.zeros(shape, np.float32), (0, rise[0]), (width, rise[1]), 1, height // 3)
    uneven = resize(torch.randn(4, 4).numpy(), shape)
    return cv2.GaussianBlur(line * np.exp(0.15 * uneven), (0, 0), EDGE_UM / mpp)


def restored(path: Path, mpp: float, **settings: object) -> tuple[Pixels, Pixels, dict[str, Mask]]:
    """The scan, the scan as `--stages restore` gives it, and the masks that were found."""
    chosen = {name: value for name, value in settings.items() if value}
    with examine(path, stages=["restore"], mpp=mpp, stage={"restore": chosen}) as scan:
        return scan.read(scan.slide.box), scan.read(scan.slide.box, corrected=True), scan.masks


def errors(case: Case, scanned: Pixels, result: Pixels, opaque: Mask) -> tuple[float, ...]:
    """Before and after under ink, after in 32 µm blocks, and the change beside and away from it.

    What is marked opaque is left out, and its percentage of the ink comes last.
    """
    left = opaque.resized(case.ink.shape).pixels
    ink = case.ink & ~left
    beyond = cv2.distanceTransform((~case.ink).view(np.uint8), cv2.DIST_L2, 3) * case.mpp
    near = (beyond > 0) & (beyond <= AWAY_UM) & ~left
    blocks = tuple(max(round(side * min(case.mpp / 32, 1)), 1) for side in case.ink.shape)
    inked_blocks = resize(np.float32(ink | near), blocks) > 0.5
    return (
        delta_e(scanned, case.clean, ink),
        delta_e(result, case.clean, ink),
        delta_e(resize(result, blocks), resize(case.clean, blocks), inked_blocks),
        delta_e(result, case.clean, near),
        delta_e(result, scanned, beyond > AWAY_UM),
        100 * left[case.ink].mean(),
    )


def _fate(case: Case, masks: dict[str, Mask]) -> str:
    """The rows by pen, optics and scale hold only strokes that were found."""
    ink, suspect = (
        masks[name].resized(case.ink.shape).pixels[case.ink] for name in ("ink", "suspect")
    )
    if ink.mean() >= FOUND:
        return "found"
    return f"suspect, {case.pen}" if (ink | suspect).mean() >= FOUND else f"missed, {case.pen}"


def delta_e(first: Pixels, second: Pixels, where: np.ndarray) -> float:
    every = np.count_nonzero(where) // 20_000 + 1
    labs = (rgb2lab(pixels[where][::every]) for pixels in (first, second))
    return float(deltaE_ciede2000(*labs).mean()) if where.any() else np.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=[*FIELDS, "generated"], default="test")
    parser.add_argument("--every", type=int, default=1, help="takes one real field in so many")
    parser.add_argument("--method")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--pictures", type=Path, help="a folder for inked, restored and clean")
    given = parser.parse_args()
    rows, chosen = defaultdict(list), {"method": given.method, "model": given.model}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if given.split == "generated":
            cases = generated_slides(folder)
        else:
            cases = real_fields(given.data, given.split, given.every, folder)
        for index, case in enumerate(cases):
            scanned, result, masks = restored(case.path, case.mpp, **chosen)
            found = errors(case, scanned, result, masks["opaque"] & masks["tissue"])
            kind, fate = f"{case.group.split(',')[0]}s", _fate(case, masks)
            groups = [case.group, f"{kind}, {case.pen}"] if fate == "found" else []
            for row in (*groups, f"{kind}: {fate}", f"{kind}: all"):
                rows[row].append(found)
            if given.pictures:
                given.pictures.mkdir(parents=True, exist_ok=True)
                picture = Image.fromarray(np.hstack([scanned, result, case.clean]))
                picture.save(given.pictures / f"{index:03}.jpg", quality=92)
    print("| mean ΔE00 | cases | inked | restored | in blocks | edge | away | % opaque | worst |")
    for row, found in sorted(rows.items()):
        figures = [*np.nanmean(found, 0), np.nanmax(found, 0)[1]]
        print(f"| {row} | {len(found)} | " + " | ".join(f"{one:.2f}" for one in figures) + " |")


if __name__ == "__main__":
    main()
