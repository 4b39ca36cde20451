"""A slide's tile coordinates, in the HDF5 file that CLAM and TRIDENT read.

Both take `coords` from the corner of the whole canvas, at full resolution. CLAM then reads
`patch_size` pixels of `patch_level`. TRIDENT reads `patch_size` pixels at `target_magnification`,
which it only divides into `level0_magnification`.
"""

from pathlib import Path
from typing import Any

import h5py
import openslide

from stainqc.errors import UsageError
from stainqc.pipeline.report import Report, printable

from .tile_grid import TileGrid, Tiling
from .tile_reader import corrected_copy

# Stored levels are a hair coarser than their nominal 4× or 16×.
_LEVEL_SLACK = 1.03


def write_h5(
    target: Path, report: Report, folder: Path, slide: Path, tiling: Tiling, *, trident: bool
) -> int:
    """Returns the number of tiles.

    Where the slide has no level at the tiles' scale, one `patch_size` cannot suit both programs.
    It is then CLAM's, from which both read the right field, or with `trident` the tiles' own size.
    """
    grid, origin = TileGrid.of(report, folder, tiling), report.slide.origin
    if tiling.corrected and report.corrected.state != "unchanged":
        if (copy := corrected_copy(report, folder)) is None:
            raise UsageError(f"{report.slide.name} has no corrected copy. Run it again first.")
        slide, origin = copy, (0, 0)
    canvas = origin[0] + report.slide.box.width, origin[1] + report.slide.box.height
    levels = _levels(slide) or [(1.0, canvas)]
    coarsest = grid.side / tiling.size * _LEVEL_SLACK
    fine = [downsample for downsample, _ in levels if downsample <= coarsest]
    # TRIDENT cuts a level's 3.9998 down to 3, and would read a third more than the tile from it.
    level = max(index for index, each in enumerate(fine) if each / int(each) < _LEVEL_SLACK)
    (downsample, dimensions), (_, (width, height)) = levels[level], levels[0]
    stored = round(grid.side / downsample)
    size = tiling.size if trident and level == len(fine) - 1 else stored
    magnification = report.slide.magnification or max(round(10 / (report.slide.mpp or 10)), 1)
    attributes: dict[str, Any] = {
        "name": Path(report.slide.name).stem,
        "patch_size": size,
        "patch_size_level0": grid.side,
        "level0_magnification": _whole_if_so(magnification),
        "target_magnification": _whole_if_so(magnification * size / grid.side),
        "overlap": round((grid.side - grid.step) * size / grid.side),
        "level0_width": width,
        "level0_height": height,
        "slide_path": printable(str(slide)),
    }
    if report.slide.mpp:
        attributes["mpp"] = report.slide.mpp * grid.side / size
    # Otherwise CLAM would read another field without a word.
    if size == stored:
        attributes |= {
            "patch_level": level,
            "downsample": (downsample, downsample),
            "level_dim": dimensions,
            "downsampled_level_dim": dimensions,
        }
    with h5py.File(target, "w") as file:
        file.create_dataset("coords", data=grid.corners + origin).attrs.update(attributes)
        file.create_dataset("share", data=grid.shares, dtype="float32")
    return len(grid)


def _levels(slide: Path) -> list[tuple[float, tuple[int, int]]]:
    """As OpenSlide numbers them, since both programs read through it. Empty if it cannot."""
    try:
        with openslide.OpenSlide(slide) as opened:
            return list(zip(opened.level_downsamples, opened.level_dimensions, strict=True))
    except openslide.OpenSlideError:
        return []


def _whole_if_so(number: float) -> float:
    return int(number) if number == int(number) else number
