"""Whether time and memory grow no faster than the job: one slide, ten of it, and a huge canvas."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tifffile
import typer

from stainqc import open_slide

from .slide import SlideName, slide_named, through_the_daemon

# 74 × 49 mm at 0.5 µm, in tiles of 256 pixels.
_CANVAS_TILES = (384, 576)
_ALIGNED_TILES = 16

Layout = Callable[[np.ndarray, int], np.ndarray]
"""From a level's rows × columns × (offset, size), and how many times smaller it is."""


def tenfold(spans: np.ndarray, _: int) -> np.ndarray:
    return np.tile(spans, (2, 5, 1))


def in_two_corners(spans: np.ndarray, reduction: int) -> np.ndarray:
    """Every other tile is absent, and the scanned bounds are the whole canvas."""
    canvas = np.zeros((*(side // reduction for side in _CANVAS_TILES), 2), spans.dtype)
    rows, columns, _ = spans.shape
    canvas[:rows, :columns] = canvas[-rows:, -columns:] = spans
    return canvas


def write_laid_out(source: Path, target: Path, layout: Layout) -> None:
    """The source's first three levels must each be four times smaller than the last."""
    with open_slide(source) as slide:
        mpp = slide.require_mpp()
    with tifffile.TiffFile(source) as one, tifffile.TiffWriter(target, bigtiff=True) as made:
        pages = [page for page in one.pages if page.is_tiled][:3]
        kept = [side // _ALIGNED_TILES * _ALIGNED_TILES for side in pages[0].chunked[:2]]
        for index, page in enumerate(pages):
            spans = np.column_stack([page.dataoffsets, page.databytecounts])
            rows, columns = (side // 4**index for side in kept)
            spans = layout(spans.reshape(*page.chunked[:2], 2)[:rows, :columns], 4**index)
            listed = spans.reshape(-1, 2).tolist()
            made.write(
                (os.pread(one.filehandle.fileno(), size, offset) for offset, size in listed),
                shape=(len(spans) * page.tilelength, spans.shape[1] * page.tilewidth, 3),
                dtype=np.uint8,
                tile=page.tile,
                compression="jpeg",
                subsampling=page.subsampling,
                subfiletype=tifffile.FILETYPE.REDUCEDIMAGE if index else 0,
                resolution=(1e4 / mpp / 4**index,) * 2,
                resolutionunit="CENTIMETER",
                metadata=None,
            )


def main(slide: SlideName = "standard") -> None:
    layouts = {"one": lambda spans, _: spans, "ten": tenfold, "canvas": in_two_corners}
    for name, layout in layouts.items():
        with tempfile.TemporaryDirectory() as folder:
            write_laid_out(slide_named(slide), path := Path(folder, f"{name}.tiff"), layout)
            with open_slide(path) as made:
                print(f"{name}: {made.width * made.height / 1e9:.1f} gigapixels")
            usages = through_the_daemon(path, Path(tempfile.mkdtemp(dir=folder)))
        for job, usage in zip(("verdict", "corrected slide"), usages, strict=True):
            print(
                f"  {job}: {usage.cpu:.1f} CPU s, {usage.peak_worker_bytes / 1e9:.2f} GB a worker"
            )


if __name__ == "__main__":
    typer.run(main)
