"""The usable tiles of one slide, as coordinates or as images."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TextIO

import cv2
import numpy as np

from stainqc.errors import DamagedSlide, UsageError
from stainqc.geometry import Box
from stainqc.pipeline.opening import open_slide
from stainqc.pipeline.render import stored_scan
from stainqc.pipeline.report import Report
from stainqc.pipeline.scan import Scan
from stainqc.pipeline.stored import load_mask, mask_path
from stainqc.settings import Settings
from stainqc.slide.jpeg import JpegStyle
from stainqc.slide.mask import Mask

from .png import quick_png

_COLUMNS = ("x", "y", "width", "height", "canvas_x", "canvas_y", "share", "file")
# Corrections work at full resolution, so a tile's whole footprint is in memory at once.
_MAX_SIDE = 8192
# Asking for 0.5 µm of a 0.503 µm scan means its own pixels, not a resampling by half a percent.
_SAME_SCALE = 0.02
_JPEG = JpegStyle(quality=95, subsampling=(1, 1))


@dataclass(frozen=True)
class Tiling:
    size: int = 256
    """The side of a tile in its own pixels."""
    mpp: float | None = None
    """The tiles' scale; None for the slide's full resolution."""
    mask: str = "usable"
    min_share: float = 0.9
    """How much of a tile must lie in the mask."""
    corrected: bool = False
    format: Literal["png", "jpg"] = "png"

    def __post_init__(self) -> None:
        if not 1 <= self.size <= _MAX_SIDE:
            raise UsageError(f"A tile's size must be from 1 to {_MAX_SIDE}, not {self.size}.")
        if self.mpp is not None and not 0 < self.mpp < np.inf:
            raise UsageError(f"The tiles' scale must be above 0 µm a pixel, not {self.mpp}.")
        if not 0 < self.min_share <= 1:
            raise UsageError(f"The least share must be above 0 and up to 1, not {self.min_share}.")
        if self.format not in ("png", "jpg"):
            raise UsageError(f"Tiles are written as png or jpg, not {self.format}.")


def export_tiles(
    folder: Path,
    stream: TextIO,
    tiling: Tiling = Tiling(),
    images: Path | None = None,
    settings: Settings | None = None,
    slide: Path | None = None,
) -> int:
    """Writes a CSV row for each tile of the slide judged in `folder`, and returns their number.

    With `images`, the tiles are also saved there. Only then is the slide read: from `slide`, or
    from where it was when it was judged.
    """
    report = Report.load(folder)
    if tiling.mask not in report.masks or not mask_path(folder, tiling.mask).exists():
        has = ", ".join(report.masks) or "none"
        raise UsageError(f"{report.slide.name} has no {tiling.mask} mask. Its masks: {has}.")
    side = _footprint(report, tiling)
    tiles = _tiles_in(load_mask(folder, report, tiling.mask), side, tiling.min_share)
    if images is None:
        return _write_table(stream, report, ((box, share, "") for box, share in tiles))
    if tiling.corrected and side > _MAX_SIDE:
        raise UsageError(f"A corrected tile may span {_MAX_SIDE} slide pixels, not {side}.")
    path = slide or Path(report.slide.path)
    if not path.exists():
        raise UsageError(f"The slide is no longer at {path}.")
    with open_slide(path, report.slide.mpp, settings.plugins if settings else None) as opened:
        judged = (report.slide.width, report.slide.height, report.slide.size_bytes)
        if (opened.width, opened.height, path.stat().st_size) != judged:
            raise UsageError(f"{path} is not the file that was judged. Run it again first.")
        scan = stored_scan(opened, folder, settings or Settings()) if tiling.corrected else None
        images.mkdir(parents=True, exist_ok=True)
        rows = (
            (box, share, _save(scan or Scan(opened), box, tiling, images)) for box, share in tiles
        )
        return _write_table(stream, report, rows)


def _footprint(report: Report, tiling: Tiling) -> int:
    """A tile's side in full-resolution pixels."""
    if tiling.mpp is None:
        return tiling.size
    if report.slide.mpp is None:
        raise UsageError(f"The scale of {report.slide.name} is unknown. Run it again with --mpp.")
    downsample = tiling.mpp / report.slide.mpp
    if downsample < 1 - _SAME_SCALE:
        raise UsageError(
            f"{report.slide.name} has {report.slide.mpp:.4g} µm a pixel, "
            f"so it has no tiles at {tiling.mpp:g}."
        )
    whole = round(downsample)
    return round(tiling.size * (whole if abs(downsample / whole - 1) < _SAME_SCALE else downsample))


def _tiles_in(mask: Mask, side: int, min_share: float) -> Iterator[tuple[Box, float]]:
    """Whole tiles, row by row, with the exact share of each that is in the mask."""
    sums = cv2.integral(mask.pixels.view(np.uint8))
    height, width = mask.shape
    xs = np.arange(mask.slide.width // side + 1) * side * width / mask.slide.width
    tall = side * height / mask.slide.height

    def up_to(y: float) -> np.ndarray:
        """The set area above `y` in each column of tiles."""
        row = min(int(y), height - 1)
        line = sums[row] + (y - row) * (sums[row + 1] - sums[row])
        return np.diff(np.interp(xs, np.arange(width + 1), line))

    for row in range(mask.slide.height // side):
        shares = ((up_to((row + 1) * tall) - up_to(row * tall)) / (tall * np.diff(xs))).round(4)
        for column in np.flatnonzero(shares >= min_share).tolist():
            yield Box(column * side, row * side, side, side), float(shares[column])


def _save(scan: Scan, box: Box, tiling: Tiling, images: Path) -> str:
    name = f"x{box.x}_y{box.y}.{tiling.format}"
    pixels = scan.read(box, box.width / tiling.size, corrected=tiling.corrected)
    if scan.slide.unreadable:
        raise DamagedSlide(f"The slide has a corrupt tile near x {box.x}, y {box.y}.")
    encode = quick_png if tiling.format == "png" else _JPEG.encode
    (images / name).write_bytes(encode(pixels))
    return name


def _write_table(stream: TextIO, report: Report, rows: Iterator[tuple[Box, float, str]]) -> int:
    writer, count = csv.writer(stream), 0
    left, top = report.slide.origin
    writer.writerow(_COLUMNS)
    for box, share, name in rows:
        writer.writerow(
            (box.x, box.y, box.width, box.height, box.x + left, box.y + top, share, name)
        )
        count += 1
    return count
