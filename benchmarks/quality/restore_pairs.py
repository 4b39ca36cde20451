"""Ink removal on real fields that were scanned with and without ink. For reports, never for tuning.

python -m benchmarks restore_pairs DATA [--method cyclegan] [--model FILE] [--picture FILE]
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from stainqc import Pixels

from .restore import restored

# Each lab's scale, and its fields that have both ink and tissue.
LABS = {"mayo": (0.3, (1, 2, 3)), "sunnybrook": (0.85, (1, 2, 4, 5, 6))}
CROP = 12


def registered(clean: Pixels, inked: Pixels) -> Pixels:
    """The clean scan, moved onto the inked one by their fine detail."""

    def detail(pixels: Pixels) -> np.ndarray:
        grey = np.log(pixels.sum(2, dtype=np.float32) + 10)
        return grey - cv2.GaussianBlur(grey, (0, 0), 8)

    fixed, moving = detail(inked), detail(clean)
    scores = cv2.matchTemplate(moving, fixed[CROP:-CROP, CROP:-CROP], cv2.TM_CCOEFF_NORMED)
    x, y = cv2.minMaxLoc(scores)[3]
    start = np.float32([[1, 0, x - CROP], [0, 1, y - CROP]])
    until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 200, 1e-6
    _, warp = cv2.findTransformECC(fixed, moving, start, cv2.MOTION_AFFINE, until, None, 3)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        clean, warp, inked.shape[1::-1], flags=flags, borderMode=cv2.BORDER_REFLECT
    )


def psnr(first: Pixels, second: Pixels) -> float:
    return cv2.PSNR(first[CROP:-CROP, CROP:-CROP], second[CROP:-CROP, CROP:-CROP])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--method")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--picture", type=Path, help="rows: inked, alone, with reference, clean")
    given = parser.parse_args()
    chosen, figures, columns = {"method": given.method, "model": given.model}, [], []
    print("| PSNR, dB | inked | restored alone | with the lab's other fields as `reference` |")
    with tempfile.TemporaryDirectory() as scratch:
        reference = Path(scratch) / "reference.png"
        for lab, (mpp, numbers) in LABS.items():
            folder = given.data / "ink" / f"rescans-{lab}"
            twins = {
                number: np.array(Image.open(folder / f"p{number}_clean.png").convert("RGB"))
                for number in range(1, 7)
            }
            for number in numbers:
                others = [twin for other, twin in twins.items() if other != number]
                Image.fromarray(np.hstack(others)).save(reference)
                path = folder / f"p{number}_inked.png"
                inked, alone, _ = restored(path, mpp, **chosen)
                _, guided, _ = restored(path, mpp, **chosen, reference=reference)
                clean = registered(twins[number], inked)
                figures.append([psnr(pixels, clean) for pixels in (inked, alone, guided)])
                _print(f"{lab} p{number}", figures[-1])
                columns.append(cv2.resize(np.vstack([inked, alone, guided, clean]), (200, 800)))
    _print("mean", np.mean(figures, 0))
    _print("least", np.min(figures, 0))
    if given.picture:
        Image.fromarray(np.hstack(columns)).save(given.picture)


def _print(name: str, figures: list[float]) -> None:
    print(f"| {name} | " + " | ".join(f"{figure:.1f}" for figure in figures) + " |")


if __name__ == "__main__":
    main()
