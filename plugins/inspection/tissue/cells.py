"""Sparse cytology, whose specimen is single cells that the overview shows only as specks."""

import cv2
import numpy as np

from stainqc import Pixels
from stainqc.bitmaps import Bitmap, dilated

from ..marks import Marks
from ..networks.close_look import CloseLook
from ..networks.overview import OverviewMaps
from ..networks.tiles import has_high_power, read_tiles

# A speck is this many grey levels darker than what lies around it, within this many pixels.
_CONTRAST, _AROUND = 14, 7
# Beside a section, specks are its crumbs. They are a specimen if they add this share to its area.
_LEAST_ADDED = 0.25
_FULLEST = 0.1
# Any slide carries a few stray cells.
_FEWEST_CELLS = 20
_TILES, _CELLS_MPP = 24, 1.0
_CONFIRMED_SHARE = 0.5
# Dirt takes all colours alike. A dye takes this much less of one than of another.
_TINT = 0.12


def scattered_cells(
    maps: OverviewMaps, look: CloseLook, section: Bitmap, smudges: Bitmap
) -> Bitmap | None:
    """The specks outside the section, if most of a sample of them are cells at high power."""
    if not has_high_power(look.scan) or section.mean() > _FULLEST:
        return None
    square = np.ones((_AROUND, _AROUND), np.uint8)
    contrast = cv2.morphologyEx(maps.picture[..., 1], cv2.MORPH_BLACKHAT, square)
    specks = (contrast > _CONTRAST) & ~dilated(section | smudges, _AROUND)
    if np.count_nonzero(specks) <= _LEAST_ADDED * np.count_nonzero(section):
        return None
    marks = Marks(specks)
    if (count := len(marks.area)) < _FEWEST_CELLS:
        return None
    sample = np.linspace(0, count - 1, min(_TILES, count)).astype(int)
    places = np.array([marks.best_places(mark, contrast, 1)[0] for mark in sample])
    tiles = read_tiles(look.scan, places, specks.shape, _CELLS_MPP)
    share = np.mean((look.at(tiles)["tissue"] > 0.5) & _is_stained(tiles))
    if share < _CONFIRMED_SHARE or share * count < _FEWEST_CELLS:
        return None
    return dilated(marks.pixels_of(marks.length < 2 * _AROUND), 1)


def _is_stained(tiles: Pixels) -> Bitmap:
    pixels = tiles.reshape(len(tiles), -1, 3).astype(np.float32)
    absorbed = np.median(pixels, 1, keepdims=True) - pixels
    # Weighted so that the specks count, and not the noise of the glass.
    colour = (absorbed * absorbed.mean(2, keepdims=True).clip(0) ** 2).sum(1)
    return np.ptp(colour, axis=1) > _TINT * np.abs(colour).max(1)
