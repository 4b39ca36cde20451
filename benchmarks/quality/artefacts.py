"""Artefacts found and invented: python -m benchmarks artefacts DATA"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from stainqc import Findings, Mask, Pixels, Verdict, examine
from stainqc_plugins.inspection.artefacts.stage import Artefacts

from . import artefacts_faults as faults

_MPP = 25.0
_KINDS = ("fold", "bubble", "edge", "dust")


def artefacts_of(path: Path, mpp: float = _MPP) -> tuple[Findings, dict[str, Mask]]:
    with examine(path, stages=["artefacts"], mpp=mpp) as scan:
        return scan.findings["artefacts"], scan.masks


def held_out(data: Path) -> list[Path]:
    return [p for p in sorted(data.glob("ink/mskcc/*.jpg")) if int(p.stem) % 4 == 0]


def repainted(pixels: Pixels, scratch: Path) -> tuple[Findings, dict[str, Mask]]:
    Image.fromarray(pixels).save(scratch / "painted.jpg", quality=90)
    return artefacts_of(scratch / "painted.jpg")


def on_real_thumbnails(paths: list[Path], scratch: Path) -> None:
    rng, recalls, held, shares = np.random.default_rng(0), defaultdict(list), [], defaultdict(list)
    for index, path in enumerate(paths):
        findings, masks = artefacts_of(path)
        flags = [f.reason for f in Artefacts().judge(findings) if f.verdict != Verdict.PASS]
        held += [f"{path.name}: {reason}" for reason in flags]
        for kind in _KINDS:
            shares[kind].append(findings.measurements[f"{kind}_share"])
        if index % 5:
            continue
        pixels = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        clear = (masks["tissue"] - masks["ink"]).resized(pixels.shape).pixels
        depth = cv2.distanceTransform(np.pad(clear, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        row, column = np.unravel_index(depth.argmax(), depth.shape)
        centre = (column / depth.shape[1], row / depth.shape[0])
        choices = {
            "fold": {"width_um": rng.uniform(120, 400), "angle": rng.uniform(0, 3)},
            "bubble": {"radius_um": rng.uniform(400, 1500), "rim_um": rng.uniform(50, 120)},
            "edge": {"width_um": rng.uniform(60, 200), "angle": rng.uniform(-0.1, 0.1)},
            "dust": {},
        }
        for kind, choice in choices.items():
            painted, truth = getattr(faults, kind)(pixels, _MPP, centre, **choice)
            after, truth = repainted(painted, scratch)[1], truth & clear
            found = after[kind].resized(truth.shape).pixels[truth].mean()
            recalls[kind].append(
                (found, 1 - after["usable"].resized(truth.shape).pixels[truth].mean())
            )
        striped = faults.stripes(pixels, _MPP, rng.uniform(500, 2000), 0.1, bool(index % 2))
        contrast = repainted(striped, scratch)[0].measurements["stripe_contrast"]
        recalls["stripes"].append((contrast > Artefacts().settings.max_stripe_contrast, np.nan))
    print(f"{len(paths)} thumbnails as they are; held for:", *held, sep="\n  ")
    for kind, values in shares.items():
        print(f"{kind}: mean share of the tissue {np.mean(values):.3%}")
    for kind, pairs in recalls.items():
        named, removed = np.array(pairs).T
        print(
            f"painted {kind}: {np.sum(named > 0.5)} of {len(named)} found, "
            f"{named.mean():.0%} of its area named, {removed.mean():.0%} out of the usable mask"
        )


def real_edges(data: Path) -> None:
    for stain in ("he", "ihc"):
        path = data / f"artefacts/coverslip/coverslip_edge_{stain}.png"
        truth = np.array(Image.open(path.with_stem(f"{path.stem}_mask")).convert("L")) > 127
        masks = artefacts_of(path)[1]
        edge, tissue = (masks[name].resized(truth.shape).pixels for name in ("edge", "tissue"))
        print(
            f"{path.name}: {edge[truth].mean():.0%} of the authors' mask found; "
            f"{edge[tissue & ~truth].mean():.2%} of the other tissue called edge"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        on_real_thumbnails(held_out(Path(sys.argv[1])), Path(folder))
    real_edges(Path(sys.argv[1]))
