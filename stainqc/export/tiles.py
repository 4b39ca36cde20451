"""The usable tiles of one slide, as a table and as images."""

import csv
import itertools
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from stainqc.pipeline.report import Report
from stainqc.settings import Settings

from .tile_grid import TileGrid
from .tile_grid import Tiling as Tiling

if TYPE_CHECKING:
    from .tile_reader import TileReader

COLUMNS = ("x", "y", "width", "height", "canvas_x", "canvas_y", "share", "file")
_USUAL = Tiling()


def export_tiles(
    folder: Path,
    stream: TextIO,
    tiling: Tiling = _USUAL,
    images: Path | None = None,
    settings: Settings | None = None,
    slide: Path | None = None,
) -> int:
    """Writes a CSV row for each tile of the slide judged in `folder`, and returns their number.

    With `images`, the tiles are also saved there. Only then is the slide read: from `slide`, or
    from where it was when it was judged.
    """
    rows = tile_rows(Report.load(folder), folder, tiling, images, settings, slide)
    csv.writer(stream).writerows([COLUMNS, *rows])
    return len(rows)


def tile_rows(
    report: Report,
    folder: Path,
    tiling: Tiling,
    images: Path | None = None,
    settings: Settings | None = None,
    slide: Path | None = None,
) -> list[tuple[object, ...]]:
    """With the `COLUMNS`. The rest is as for `export_tiles`."""
    grid = TileGrid.of(report, folder, tiling)
    names: Iterable[str] = itertools.repeat("")
    if images:
        from .tile_reader import TileReader  # the decoders, which coordinates do not need

        path, corrected_by = slide or Path(report.slide.path), folder if tiling.corrected else None
        with closing(TileReader.open(path, report, settings or Settings(), corrected_by)) as reader:
            names = list(_saved(reader, grid, tiling, images))
    (left, top), side = report.slide.origin, grid.side
    tiles = zip(grid.corners.tolist(), grid.shares.tolist(), names, strict=False)
    return [(x, y, side, side, x + left, y + top, share, name) for (x, y), share, name in tiles]


def _saved(reader: "TileReader", grid: TileGrid, tiling: Tiling, images: Path) -> Iterator[str]:
    from stainqc.slide.jpeg import JpegStyle

    from .png import quick_png

    jpeg = JpegStyle(quality=95, subsampling=(1, 1))
    encode = quick_png if tiling.format == "png" else jpeg.encode
    images.mkdir(parents=True, exist_ok=True)
    for box in grid.boxes():
        name = f"x{box.x}_y{box.y}.{tiling.format}"
        (images / name).write_bytes(encode(reader.read(box, tiling.size)))
        yield name
