"""TileDataset against a plain OpenSlide dataset, on the same tiles of some judged slides.

stainqc run SLIDES --out RESULTS --no-render
python -m benchmarks dataset RESULTS
"""

import time
from pathlib import Path

import numpy as np
import openslide
import torch
import typer
from PIL import Image
from torch.utils.data import Dataset

from stainqc.learn import TileDataset

SIZE, TILES = 256, 600


class Plain(Dataset):
    """As CLAM and most tutorials read: the nearest finer level, then a resize if need be."""

    def __init__(self, tiles: TileDataset, indices: list[int]) -> None:
        self.slides = [openslide.OpenSlide(report.slide.path) for report in tiles.reports]
        self.facts, self.mpp = [report.slide for report in tiles.reports], tiles.tiling.mpp
        self.places = [
            (tile["slide"], tile["x"], tile["y"]) for tile in map(tiles.__getitem__, indices)
        ]

    def __getitem__(self, index: int) -> torch.Tensor:
        number, x, y = self.places[index]
        slide, facts = self.slides[number], self.facts[number]
        downsample = self.mpp / facts.mpp if self.mpp else 1
        if abs(downsample / round(downsample) - 1) < 0.02:
            downsample = round(downsample)
        level = slide.get_best_level_for_downsample(downsample * 1.03)
        side = round(SIZE * downsample / slide.level_downsamples[level])
        corner = x + facts.origin[0], y + facts.origin[1]
        image = slide.read_region(corner, level, (side, side)).convert("RGB")
        if side != SIZE:
            image = image.resize((SIZE, SIZE), Image.Resampling.BOX)
        return torch.from_numpy(np.array(image)).permute(2, 0, 1).contiguous()


def compare(results: Path, mpp: float | None, shuffled: bool, rounds: int) -> str:
    seconds, random, apart = np.zeros((rounds, 2)), np.random.default_rng(0), []
    for spent in seconds:
        ours = TileDataset(results, SIZE, mpp)
        if shuffled:
            indices = random.permutation(len(ours))[:TILES].tolist()
        else:
            starts = random.integers(max(len(ours) - 50, 1), size=TILES // 50)
            indices = [i for start in starts for i in range(start, min(start + 50, len(ours)))]
        # Both have their slides open, and none of the tiles in a cache.
        plain = Plain(TileDataset(results, SIZE, mpp), indices)
        for first in np.unique(ours.slide_of_tile, return_index=True)[1]:
            ours[first]
        started = time.process_time()
        images = [ours[index]["image"] for index in indices]
        between = time.process_time()
        others = [plain[index] for index in range(len(indices))]
        spent[:] = between - started, time.process_time() - between
        apart += [(a.float() - b).abs().mean() for a, b in zip(images, others, strict=True)]
    own, other = len(indices) / np.median(seconds, axis=0)
    order = "shuffled" if shuffled else "in order"
    return (
        f"{mpp or 'own'} | {order} | {len(ours.reports)} | {own:,.0f} | {other:,.0f} | "
        f"{own / other:.1f}× | {np.mean(apart):.2f}"
    )


def main(results: Path, rounds: int = 3) -> None:
    torch.set_num_threads(1)
    print("mpp | order | slides | tiles a CPU second | OpenSlide's | ratio | grey levels apart")
    for mpp in (None, 1.0, 2.0):
        for shuffled in (True, False):
            print(compare(results, mpp, shuffled, rounds), flush=True)


if __name__ == "__main__":
    typer.run(main)
