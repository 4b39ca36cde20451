"""How alike each method makes scans of the same tissue, and what it does to their structure.

python -m benchmarks normalize_quality DATA [--scans FOLDER MPP]... [--peers FOLDER]
"""

import argparse
import functools
import itertools
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from skimage.color import deltaE_ciede2000, rgb2lab

import stainqc
from stainqc import Pixels
from stainqc.colour import GLASS, ColourTable, ContextNormalizer, Sample, Template, optical_density
from stainqc.colour.normalization.distil import distil

from .normalize_scanners import read, registered, simulated

# Fields that neither the networks nor the template were made from, with estimated scales.
FIELDS = {
    "assorted/inkwsi-template.png": 1,
    "assorted/template1.png": 1,
    "assorted/template2.png": 1,
    "assorted/template3.png": 1,
    "assorted/template4.png": 1,
    "histolab/tcga-lung-rgb.png": 0.5,
    "histolab/tissue-level0-7352-11762-7864-12274.png": 0.5,
    "histolab/medium-nuclei-score-level1.png": 2,
    "histolab/medium-nuclei-score-level2.png": 4,
    "thumbnails/tupac_498-rgb.png": 40,
}
# Tissue is what is denser than this share of the median, in the first scan of a set.
_FAINT_SHARE = 0.3

Method = Callable[[Pixels], Pixels]


def score(
    scans: list[Pixels], method: Method, template: Template, mpp: float | None
) -> list[float]:
    """Mean ΔE00 of all pixels and pairs, that over the contrast, the least correlation, and the
    least and most contrast as shares of the template's."""
    results = [rgb2lab(method(scan)) for scan in scans]
    pairs = itertools.combinations([result[::2, ::2] for result in results], 2)
    difference = np.mean([deltaE_ciede2000(*pair).mean() for pair in pairs])
    correlation = min(
        np.corrcoef(rgb2lab(scan)[..., 0].ravel(), result[..., 0].ravel())[0, 1]
        for scan, result in zip(scans, results, strict=True)
    )
    first = Sample.of_images(scans[0])
    density = optical_density(scans[0], first.glass).mean(2)
    tissue = density > _FAINT_SHARE * np.median(first.density.mean(1))
    wanted = rgb2lab(template.at(mpp).colours)[:, 0].std()
    contrasts = [result[tissue, 0].std() / wanted for result in results]
    relative = difference / (np.mean(contrasts) * wanted)
    return [difference, relative, correlation, min(contrasts), max(contrasts)]


def ours(mpp: float | None) -> Iterator[tuple[str, Method]]:
    for name, kind in stainqc.normalizers().items():
        yield name, functools.partial(stainqc.normalize, method=name, mpp=mpp, is_he=True)
        if issubclass(kind, ContextNormalizer):
            yield (
                f"{name}, in full",
                functools.partial(stainqc.normalize, method=name, full=True, is_he=True),
            )


def peers(template: Pixels) -> Iterator[tuple[str, Method]]:
    from torchstain.numpy.normalizers import NumpyMacenkoNormalizer, NumpyReinhardNormalizer

    reinhard, macenko = NumpyReinhardNormalizer(), NumpyMacenkoNormalizer()
    reinhard.fit(template)
    macenko.fit(template)
    yield "torchstain Reinhard", reinhard.normalize
    yield "torchstain Macenko", lambda scan: macenko.normalize(scan, stains=False)[0]


def show(name: str, scores: list[list[float]], extra: str = "") -> None:
    difference, relative, correlation, least, most = np.array(scores).T
    print(
        f"| {name} | {difference.mean():.2f} | {relative.mean():.3f} "
        f"| {correlation.min():.3f} | {least.min():.2f}–{most.max():.2f} |{extra}",
        flush=True,
    )


def compare(title: str, sets: list[tuple[list[Pixels], float | None]], peer: bool) -> None:
    print(f"\n{title}\n| method | ΔE00 | over contrast | correlation | contrast | from the table |")
    template = Template.load()
    scores: dict[str, list[list[float]]] = {}
    losses: dict[str, list[float]] = {}
    for scans, mpp in sets:
        # The peers take a picture, and use nothing of it but its colours.
        methods = [*ours(mpp), *(peers(template.at(mpp).colours[None]) if peer else ())]
        made = {name: {id(scan): method(scan) for scan in scans} for name, method in methods}
        for name, results in made.items():
            scores.setdefault(name, []).append(
                score(scans, lambda scan, results=results: results[id(scan)], template, mpp)
            )
            if (tabulated := name.removesuffix(", in full")) != name:
                losses.setdefault(name, []).extend(
                    deltaE_ciede2000(rgb2lab(full), rgb2lab(made[tabulated][key])).mean()
                    for key, full in results.items()
                )
    for name, rows in scores.items():
        show(name, rows, f" {np.mean(losses[name]):.2f} |" if name in losses else "")


def each_as_template(scans: list[Pixels], peer: bool) -> None:
    scores: dict[str, list[list[float]]] = {}
    for scan in scans:
        template = Template.of_images(scan)
        default = functools.partial(stainqc.normalize, template=template, is_he=True)
        for name, method in [("default", default), *(peers(scan) if peer else ())]:
            scores.setdefault(name, []).append(score(scans, method, template, None))
    print("With each scan in turn as the template")
    for name, rows in scores.items():
        show(name, rows, " ΔE00 by template: " + ", ".join(f"{row[0]:.2f}" for row in rows))


def best_tables(scans: list[Pixels], mpp: float | None) -> None:
    """What is left when each table is fitted knowing the other scans: noise, focus and register."""
    goal = np.mean(
        [stainqc.normalize(scan, mpp=mpp, is_he=True) for scan in scans], axis=0
    ).reshape(-1, 3)

    def method(scan: Pixels) -> Pixels:
        return ColourTable.of(distil(scan.reshape(-1, 3), goal, GLASS)).apply(scan)

    show("tables fitted on the paired scans", [score(scans, method, Template.load(), mpp)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, nargs="?", help="the public data, for simulated scanners"
    )
    parser.add_argument(
        "--scans", nargs=2, action="append", default=[], metavar=("FOLDER", "MPP"),
        help="PNG scans of one field, and their scale or 0",
    )  # fmt: skip
    parser.add_argument("--peers", help="a folder that torchstain is installed in")
    arguments = parser.parse_args()
    if arguments.peers:
        sys.path.append(arguments.peers)
    warnings.simplefilter("default", UserWarning)
    if arguments.data:
        sets = []
        for name, mpp in FIELDS.items():
            field = read(arguments.data / "clean" / name)[:448, :448]
            small = cv2.resize(field, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            sets.append((simulated(small), 2 * mpp))
        compare("Five simulated scanners", sets, bool(arguments.peers))
    for folder, mpp in arguments.scans:
        scans = registered(Path(folder))
        compare(f"{folder} at {mpp} µm", [(scans, float(mpp) or None)], bool(arguments.peers))
        best_tables(scans, float(mpp) or None)
        each_as_template(scans, bool(arguments.peers))


if __name__ == "__main__":
    main()
