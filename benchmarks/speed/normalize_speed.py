"""Normalizing beside torchstain and tiatoolbox, and the table's cost on the standard slide.

python -m benchmarks normalize_speed DATA --peers FOLDER
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import torch

import stainqc
from benchmarks.quality.normalize_scanners import read
from stainqc import Box, Pixels

from .standard import codec_pass, standard_slide

_TILE = 1024
_REPEATS = 5


def peers(template: Pixels) -> Iterator[tuple[str, Callable[[Pixels], object]]]:
    from tiatoolbox.tools.stainnorm import MacenkoNormalizer
    from torchstain.numpy.normalizers import NumpyMacenkoNormalizer
    from torchstain.torch.normalizers import TorchMacenkoNormalizer

    def tensor(pixels: Pixels) -> torch.Tensor:
        return torch.from_numpy(pixels).permute(2, 0, 1).float()

    on_torch, on_numpy, tia = (
        TorchMacenkoNormalizer(),
        NumpyMacenkoNormalizer(),
        MacenkoNormalizer(),
    )
    on_torch.fit(tensor(template))
    on_numpy.fit(template)
    tia.fit(template)
    yield "torchstain (torch)", lambda tile: on_torch.normalize(tensor(tile), stains=False)
    yield "torchstain (numpy)", lambda tile: on_numpy.normalize(tile, stains=False)
    yield "tiatoolbox", tia.transform


def speeds(methods: dict[str, Callable[[Pixels], object]], tiles: list[Pixels]) -> dict[str, float]:
    """Megapixels a CPU second: each method's best of several turns, taken in rotation."""
    best = dict.fromkeys(methods, 0.0)
    for _ in range(_REPEATS):
        for name, method in methods.items():
            started = time.process_time()
            for tile in tiles:
                method(tile)
            speed = len(tiles) * _TILE**2 / 1e6 / (time.process_time() - started)
            best[name] = max(best[name], speed)
    return best


def table_passes(every: int = 7) -> float:
    """The default method's table on a sample of the standard slide's tiles, in codec passes."""
    with stainqc.examine(standard_slide(), stages=["normalize"]) as scan:
        (correction,) = scan.corrections
        boxes, seconds = list(scan.slide.box.tiles(_TILE)), 0.0
        for box in boxes[::every]:
            pixels = scan.read(box)
            started = time.process_time()
            correction.apply(pixels, box)
            seconds += time.process_time() - started
    return seconds * len(boxes) / len(boxes[::every]) / codec_pass(standard_slide(), every)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", required=True, help="a folder that both are installed in")
    arguments = parser.parse_args()
    sys.path.append(arguments.peers)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    field = read(arguments.data / "clean/assorted/histoprep-field.jpg")
    whole = Box(0, 0, 2 * _TILE, 2 * _TILE)
    tiles = [field[box.within(whole)].copy() for box in whole.tiles(_TILE)]
    theirs = dict(peers(read(arguments.data / "clean/assorted/template1.png").copy()))
    ours = {
        "macenko, fitted on each tile": lambda tile: stainqc.normalize(tile, "macenko"),
        "reinhard, fitted on each tile": lambda tile: stainqc.normalize(tile, "reinhard"),
        "bejnordi, fitted on each tile": lambda tile: stainqc.normalize(tile, "bejnordi"),
        "a table, fitted once": stainqc.fit_normalization(field),
    }
    measured = speeds(theirs | ours, tiles)
    fastest = max(measured[name] for name in theirs)
    for name, speed in measured.items():
        print(f"| {name} | {speed:.1f} | {speed / fastest:.1f}× |")
    print(f"The table on the standard slide: {table_passes():.2f} codec passes")


if __name__ == "__main__":
    main()
