"""Folds: long strips where the section lies double, so the same dyes are twice as dense."""

import cv2
import numpy as np

from stainqc.bitmaps import Bitmap, closed, dilated, opened

from .pieces import Piece, pieces
from .view import View

_SMOOTHING_UM = 20.0
# Two layers would give 2, but scanners compress dark tones.
_EDGE_RATIO, _MIN_RATIO = 1.45, 1.55
# In lacy tissue any vessel wall doubles its airy surroundings; a fold outdoes solid tissue too.
_SOLID_PERCENTILE, _OVER_SOLID = 75, 1.3
# Summed over the colours. One layer of ordinary H&E has 0.5 to 0.9.
_PALEST = 0.7
_MIN_LENGTH_UM, _MIN_LENGTH_PIXELS = 450.0, 24
_MIN_ELONGATION = 4.0
# Epithelium is as dense and as long, but it winds, lines a surface, and has its own hue.
_MIN_STRAIGHTNESS = 0.4
_MIN_TISSUE_AROUND = 0.7
_MAX_HUE_DEGREES = 11.0
_BESIDE_UM = (30.0, 110.0)
# Above the median, so that gaps beside a strip do not make it look doubled.
_SIDE_PERCENTILE = 60


def find_folds(view: View, elsewhere: Bitmap) -> Bitmap:
    """`elsewhere` is what other faults explain."""
    folds = np.zeros(view.shape, bool)
    clear = view.tissue & ~view.near_ink & ~elsewhere
    if not clear.any():
        return folds
    density = cv2.GaussianBlur(view.total_density, (0, 0), _SMOOTHING_UM / view.mpp)
    solid = np.percentile(density[clear][::7], _SOLID_PERCENTILE)
    around = view.summed_density(view.surroundings)
    dense = clear & (density > _EDGE_RATIO * around) & (density > max(_OVER_SOLID * solid, _PALEST))
    dense = opened(closed(dense, 1), 1 if view.mpp < 20 else 0)
    shortest = max(view.length(_MIN_LENGTH_UM), _MIN_LENGTH_PIXELS)
    for piece in pieces(dense, shortest, view.length(_BESIDE_UM[1]) + 2):
        if _is_a_strip(piece) and _doubles_its_sides(piece, view):
            folds[piece.window] |= piece.inside
    return dilated(folds, 1) & view.tissue


def _is_a_strip(piece: Piece) -> bool:
    _, sides, _ = cv2.minAreaRect(cv2.findNonZero(piece.inside.view(np.uint8)))
    length, area = max(sides) + 1, np.count_nonzero(piece.inside)
    width = 2 * cv2.distanceTransform(piece.inside.view(np.uint8), cv2.DIST_L2, 3).max() - 1
    return bool(
        length >= _MIN_ELONGATION * max(area / length, width)
        and length * width >= _MIN_STRAIGHTNESS * 2 * area
    )


def _doubles_its_sides(piece: Piece, view: View) -> bool:
    """Both sides: the dark border of a dense area is no fold."""
    nearest, farthest = map(view.length, _BESIDE_UM)
    beside = piece.rim(nearest, max(farthest, nearest + 1)) & ~view.near_ink[piece.window]
    points = cv2.findNonZero(piece.inside.view(np.uint8))
    along_x, along_y, x, y = np.asarray(cv2.fitLine(points, cv2.DIST_L2, 0, 0.01, 0.01))
    rows, columns = np.ogrid[: beside.shape[0], : beside.shape[1]]
    left = (rows - y) * along_x > (columns - x) * along_y
    own = np.median(view.density_of(piece.of(view.pixels)), axis=0)
    for side in (beside & left, beside & ~left):
        if not side.any() or piece.of(view.tissue, side).mean() < _MIN_TISSUE_AROUND:
            return False
        densities = view.density_of(piece.of(view.pixels, side))
        single = np.percentile(densities, _SIDE_PERCENTILE, axis=0)
        cosine = own @ single / max(float(np.linalg.norm(own) * np.linalg.norm(single)), 1e-6)
        if own.sum() < _MIN_RATIO * single.sum() or cosine < np.cos(np.radians(_MAX_HUE_DEGREES)):
            return False
    return True
