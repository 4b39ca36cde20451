"""Tiles that are missing under tissue, as opposed to the glass that a scanner rightly skips."""

import cv2
import numpy as np

from stainqc.bitmaps import Bitmap, dilated, opened

from .pieces import pieces
from .view import View

# Summed over the colours: paler than any stain that could be cut off.
_STAINED = 0.12
# A scanner leaves a margin of glass around tissue, so a skipped area hardly touches any.
_MIN_CONTACT = 0.3
# Some converters fill lost tiles with black or white. No lumen is so flat and so square.
_FLAT_LEVELS, _GLASS_LEVELS = 2, 15
_DARKEST_TISSUE = 50
_GOES_ON_UM = 500.0
_MIN_BLANK_PIXELS = 5
_MIN_SQUARENESS = 0.95
_MIN_BLANK_CONTACT = 0.75


def find_holes(view: View) -> Bitmap:
    stained = view.total_density > _STAINED
    lit_tissue = stained & (view.grey > _DARKEST_TISSUE) & dilated(view.tissue, 4)
    holes = _blanks(view, lit_tissue)
    holes |= _blacked_out(view)
    if not view.unscanned.any():
        return holes
    # The overview comes from a coarser level, which may still show what the tiles held.
    holes |= opened(view.unscanned & stained & ~view.near_ink, 1)
    tissue = view.tissue & stained & ~view.unscanned
    touching = dilated(tissue, 2)
    between = _between(view.unscanned, touching) | _between(view.unscanned.T, touching.T).T
    holes |= opened(np.ascontiguousarray(between), 1)
    # The glass around a tightly scanned section touches it too, but is far larger.
    largest = np.count_nonzero(tissue) / 4
    for piece in pieces(view.unscanned, 0, margin=2):
        contact = piece.of(tissue, piece.rim(1, 2))
        if contact.size and contact.mean() >= _MIN_CONTACT and piece.inside.sum() < largest:
            holes[piece.window] |= piece.inside
    return holes


def _blacked_out(view: View) -> Bitmap:
    """Pure black that tissue runs into. The tissue is taken to go on a little way under it."""
    black = opened((view.grey <= _FLAT_LEVELS) & ~view.ink, _MIN_BLANK_PIXELS // 2)
    cut = np.zeros(view.shape, bool)
    for piece in pieces(black, _MIN_BLANK_PIXELS, margin=4):
        rim = piece.rim(2, 4)
        lit = piece.of(view.grey, rim) > _DARKEST_TISSUE
        if (lit & piece.of(view.tissue, rim)).any() and lit.mean() >= _MIN_BLANK_CONTACT:
            cut[piece.window] |= piece.inside
    return dilated(cut, 1) & view.grown(view.tissue, _GOES_ON_UM) if cut.any() else cut


def _between(gaps: Bitmap, touching: Bitmap) -> Bitmap:
    """The runs of `gaps` along rows that touch tissue at both ends."""
    steps = np.diff(gaps.astype(np.int8), axis=1, prepend=0, append=0)
    (rows, starts), (_, stops) = np.nonzero(steps > 0), np.nonzero(steps < 0)
    cut = touching[rows, starts] & touching[rows, stops - 1]
    marks = np.zeros(steps.shape, np.int8)
    marks[rows[cut], starts[cut]], marks[rows[cut], stops[cut]] = 1, -1
    return marks.cumsum(1, np.int8)[:, :-1] > 0


def _blanks(view: View, tissue: Bitmap) -> Bitmap:
    square = np.ones((3, 3), np.uint8)
    flat = cv2.morphologyEx(view.grey, cv2.MORPH_GRADIENT, square) <= _FLAT_LEVELS
    flat &= (view.grey <= _FLAT_LEVELS) | (view.grey >= view.glass.mean() - _GLASS_LEVELS)
    blanks = np.zeros(view.shape, np.uint8)
    for piece in pieces(flat & ~view.unscanned, 1.4 * _MIN_BLANK_PIXELS, margin=4):
        _, _, width, height = cv2.boundingRect(piece.inside.view(np.uint8))
        if (
            min(width, height) >= _MIN_BLANK_PIXELS
            and np.count_nonzero(piece.inside) >= _MIN_SQUARENESS * width * height
            and (rim := piece.rim(2, 4)).any()
            and piece.of(tissue, rim).mean() >= _MIN_BLANK_CONTACT
        ):
            blanks[piece.window] |= piece.inside
    return cv2.dilate(blanks, square).view(bool)
