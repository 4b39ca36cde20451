"""How often the stain stage is wrong on real H&E, and whether it finds faults laid on them.

python -m benchmarks normalize_stain DATA
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

import stainqc
from stainqc import Pixels, Verdict
from stainqc.colour.stain.nuclei import nuclei_among, nucleus_score
from stainqc_plugins.stain.stage import Stain

from .normalize_scanners import read

_FIELD_MPP, _THUMBNAIL_MPP = 0.35, 25
# Each fault multiplies the optical density of the left two fifths, and of the rest.
FAULTS = {"weak": (0.2, 0.2), "heavy": (3, 3), "uneven": (0.35, 1)}


def outcomes(path: Path, mpp: float) -> list[str]:
    with stainqc.examine(path, stages=["normalize"], mpp=mpp) as scan:
        stain = scan.findings["stain"]
        declined = scan.findings["normalize"].parameters.get("declined")
    held = [flag.reason for flag in Stain().judge(stain) if flag.verdict != Verdict.PASS]
    return [
        "images",
        *(["H&E"] if stain.measurements.get("is_he") else []),
        *(["declined"] if declined else []),
        *(fault for fault in FAULTS if any(fault + ":" in reason for reason in held)),
    ]


def with_fault(pixels: Pixels, left: float, rest: float) -> Pixels:
    power = np.where(np.arange(pixels.shape[1]) < 0.4 * pixels.shape[1], left, rest)[:, None]
    return (246 * np.minimum(pixels / 246, 1) ** power).astype(np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    fields = sorted((data / "nuclei").glob("*.jpg"))
    thumbnails = [path for path in (data / "ink/mskcc").glob("*.jpg") if int(path.stem) % 4 == 0]
    for name, paths, mpp in (
        ("fields", fields, _FIELD_MPP),
        ("thumbnails", thumbnails, _THUMBNAIL_MPP),
    ):
        print(name, dict(Counter(word for path in paths for word in outcomes(path, mpp))))
    with tempfile.TemporaryDirectory() as folder:
        changed = Path(folder) / "field.png"
        for fault, powers in FAULTS.items():
            counts: Counter[str] = Counter()
            for path in fields:
                Image.fromarray(with_fault(read(path), *powers)).save(changed, compress_level=0)
                counts.update(outcomes(changed, _FIELD_MPP))
            print(f"fields made {fault}", dict(counts))
    hits, chance = [], []
    for path in fields:
        truth = read(path.with_name(f"{path.stem}-nuclei.png"))[..., 0] > 0
        hits.append(truth[nuclei_among(nucleus_score(read(path), _FIELD_MPP))].mean())
        chance.append(truth.mean())
    print(
        f"detected pixels that are in nuclei: {np.mean(hits):.0%}, by chance {np.mean(chance):.0%}"
    )


if __name__ == "__main__":
    main()
