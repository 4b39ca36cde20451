"""Reads small tiles at high power, at places chosen on an overview."""

import numpy as np
from numpy.typing import NDArray

from stainqc import Box, Pixels, Scan
from stainqc.bitmaps import Bitmap

from .maps import TILE

CLOSE_MPP = 2.0
WIDER_MPP = 5.0
"""A fold or a bubble is told by its outline, of which a tile at this scale shows 0.4 mm."""
# From this scale on, an image holds too little more than its overview does.
_TOO_COARSE_MPP = 4.0


def has_high_power(scan: Scan) -> bool:
    return scan.slide.nominal_mpp < _TOO_COARSE_MPP


def spread_over(where: Bitmap, count: int) -> NDArray[np.intp]:
    """The flat indices of up to `count` of the pixels that are set, from top to bottom."""
    places = np.flatnonzero(where)
    count = min(count, len(places))
    return places[((np.arange(count) + 0.5) * len(places) / max(count, 1)).astype(np.intp)]


def read_tiles(
    scan: Scan, places: NDArray[np.intp], shape: tuple[int, ...], mpp: float = CLOSE_MPP
) -> Pixels:
    """A tile around each flat index into a picture of the scan with this shape."""
    slide = scan.slide
    side = round(TILE * max(mpp / slide.nominal_mpp, 1))
    tiles = np.empty((len(places), TILE, TILE, 3), np.uint8)
    for tile, place in zip(tiles, places.tolist(), strict=True):
        row, column = divmod(place, shape[1])
        x, y = (column + 0.5) * slide.width / shape[1], (row + 0.5) * slide.height / shape[0]
        box = Box(int(x) - side // 2, int(y) - side // 2, side, side)
        inside = box & slide.box
        pixels = slide.read(inside, side / TILE)
        # Mirrored beyond the scan: a step to the background would look like a coverslip's edge.
        before = [round(gap * TILE / side) for gap in (inside.y - box.y, inside.x - box.x)]
        spare = [
            (gap, max(TILE - gap - have, 0))
            for gap, have in zip(before, pixels.shape, strict=False)
        ]
        tile[:] = np.pad(pixels, [*spare, (0, 0)], "symmetric")[:TILE, :TILE]
    return tiles
