"""How well the focus stage tells and locates blur: python -m benchmarks focus DATA [PART...]"""

import itertools
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from stainqc import Findings, Mask, Pixels, Scan, open_slide, resize
from stainqc.testing import Blur, Scene, dice, make_slide
from stainqc_plugins.focus.stage import Focus

from .focus_optics import defocused, write_scan

Change = Callable[[Pixels, float], Pixels]

# Fields with little detail that the network never saw, as a model sorted them by eye: each one's
# file, its µm a pixel, and the part of it that is used.
_WHOLE = np.s_[:, :]
_RESCANS = "ink/rescans-sunnybrook/p{}_clean.png"
SMOOTH = {
    "fat": [(_RESCANS.format(number), 0.7, _WHOLE) for number in (1, 2, 4, 5)],
    "stroma": [
        *((_RESCANS.format(number), 0.7, _WHOLE) for number in (3, 6)),
        ("ink/rescans-mayo/p3_clean.png", 0.3, _WHOLE),
        ("nuclei/TCGA-E2-A1B5-01Z-00-DX1.jpg", 0.25, np.s_[550:, :450]),
        ("nuclei/TCGA-AR-A1AK-01Z-00-DX1.jpg", 0.25, np.s_[80:440, :360]),
    ],
}


def focus_of(path: Path, tissue: Mask | None = None, mpp: float | None = None) -> Findings:
    """The stage alone, on the true tissue mask or on the whole field."""
    with open_slide(path, mpp) as slide:
        scan = Scan(slide)
        scan.masks["tissue"] = tissue or scan.mask(np.ones((256, 256), bool))
        return Focus().measure(scan)


def held_out_fields(data: Path) -> list[Pixels]:
    return [cv2.imread(str(p), cv2.IMREAD_COLOR_RGB) for p in sorted(data.glob("nuclei/*.jpg"))]


def at_scale(field: Pixels, mpp: float) -> Pixels:
    """The fields are taken for 0.25 µm a pixel."""
    return resize(field, (round(len(field) * 0.25 / mpp),) * 2)


def paled(pixels: Pixels, strength: float = 0.25) -> Pixels:
    table = 245 * (np.arange(256) / 245) ** strength
    return cv2.LUT(pixels, table.clip(0, 255).astype(np.uint8))


def conditions() -> Iterator[tuple[str, Change, str, int]]:
    yield "sharp, JPEG 70", lambda pixels, _: pixels, "jpeg", 70
    yield "sharp, JPEG 30", lambda pixels, _: pixels, "jpeg", 30
    yield "sharp, JPEG 2000", lambda pixels, _: pixels, "jpeg2000", 34
    yield "sharp, a quarter of the stain", lambda pixels, _: paled(pixels), "jpeg", 70
    for z in (1, 2, 3, 4, 6, 12):
        yield f"{z} µm out of focus", lambda pixels, mpp, z=z: defocused(pixels, mpp, z), "jpeg", 70
    yield "6 µm, JPEG 2000", lambda pixels, mpp: defocused(pixels, mpp, 6), "jpeg2000", 38
    yield "6 µm, pale", lambda pixels, mpp: defocused(paled(pixels), mpp, 6), "jpeg", 70


def fields(data: Path, scratch: Path) -> None:
    print("| share called blurred | 20× | 40× |\n| --- | --- | --- |")
    sharp = held_out_fields(data)
    for name, change, codec, level in conditions():
        cells = []
        for mpp in (0.5, 0.25):
            shares = []
            for field in sharp if name.startswith("sharp") else sharp[::3]:
                pixels = change(at_scale(field, mpp), mpp)
                path = write_scan(scratch / "field.svs", pixels, mpp, codec, level)
                shares.append(focus_of(path).measurements["blur_share"])
            cells.append(f"{np.mean(shares):.1%}")
        print(f"| {name} | {' | '.join(cells)} |")


def smooth(data: Path, scratch: Path) -> None:
    print("| tissue | share called blurred, by field | widest, µm |\n| --- | --- | --- |")
    changes: dict[str, Change] = {
        "sharp": lambda pixels, _: pixels,
        "sharp, half the stain": lambda pixels, _: paled(pixels, 0.5),
        "6 µm out of focus": lambda pixels, mpp: defocused(pixels, mpp, 6),
    }
    for (tissue, sources), (name, change) in itertools.product(SMOOTH.items(), changes.items()):
        found = []
        for file, mpp, part in sources:
            pixels = change(cv2.imread(str(data / file), cv2.IMREAD_COLOR_RGB)[part].copy(), mpp)
            found.append(focus_of(write_scan(scratch / "field.svs", pixels, mpp)).measurements)
        shares = ", ".join(f"{one['blur_share']:.0%}" for one in found)
        widest = max(one["median_blur_um"] for one in found)
        print(f"| {tissue}, {name} | {shares} | {widest:.2f} |")


def located(data: Path, scratch: Path) -> None:
    print("| Dice, on a mosaic of the fields | 20× | 40× |\n| --- | --- | --- |")
    sharp, scores = held_out_fields(data), {"band 0.3 mm wide": [], "patch 0.6 mm wide": []}
    for mpp in (0.5, 0.25):
        scaled = [at_scale(field, mpp) for field in sharp]
        mosaic = np.vstack([np.hstack(scaled[row : row + 6]) for row in range(0, 30, 6)])
        soft = defocused(mosaic, mpp, 6)
        y, x = (axis * mpp / 1000 for axis in np.ogrid[: len(mosaic), : mosaic.shape[1]])
        shapes = abs(y - 0.4 - 0.2 * x) < 0.15, np.hypot(x - 0.9, y - 0.6) < 0.3
        for row, shape in zip(scores.values(), shapes, strict=True):
            path = write_scan(scratch / "mosaic.svs", np.where(shape[..., None], soft, mosaic), mpp)
            found = focus_of(path).masks["blur"]
            row.append(f"{dice(found, Mask.of(shape[::8, ::8], found.slide, mpp)):.3f}")
    for name, row in scores.items():
        print(f"| {name} | {' | '.join(row)} |")


def sampled(_: Path, scratch: Path) -> None:
    """A slide too large to read whole, with a narrow band and a patch."""
    blur = (Blur(0, 0.3, 1, 0.35, 1.5), Blur(0.55, 0.55, 0.68, 0.72, 2.5))
    slide = make_slide(scratch / "large.tiff", Scene(20_480, 15_360, 0.5, blur=blur))
    findings = focus_of(slide.path, slide.tissue)
    tiles = slide.tissue.share * 80 * 60
    print(
        f"generated slide: Dice {dice(findings.masks['blur'], slide.blur):.3f} "
        f"from {findings.measurements['probes']} of {tiles:.0f} tissue tiles"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fields, smooth, located, sampled)}
    with tempfile.TemporaryDirectory() as folder:
        for chosen in sys.argv[2:] or parts:
            parts[chosen](Path(sys.argv[1]), Path(folder))
