"""Whether each level of a pyramid shows the same picture as the next."""

import itertools
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from stainqc.geometry import Box
from stainqc.slide.slide import Slide

from .level_preview import LevelPreview

# Converters place levels a pixel or so apart, which is nothing at this pitch.
_MIN_PITCH = 32
# A window's side in cells: one tile, at the finest pitch.
_WINDOW = 8
# In grey levels. Two encodings of bare glass need not correlate, but differ by 1 or so.
_MIN_DIFFERENCE = 5
_MIN_CORRELATION = 0.5
# In grey levels. Averaging in linear light, or another gamma, shifts a window's mean by less.
_MAX_SHIFT = 32


def disagreements(slide: Slide, previews: Sequence[LevelPreview]) -> list[Box]:
    """The windows in which two levels differ, for the finest pair that has any."""
    for finer, coarser in itertools.pairwise(previews):
        if windows := list(_differing(slide, finer, coarser)):
            return windows
    return []


def _differing(slide: Slide, finer: LevelPreview, coarser: LevelPreview) -> Iterator[Box]:
    pitch = max(_MIN_PITCH, 2 * finer.pitch, coarser.pitch)
    # The last cells hold a tile's padding, and the blur spreads it.
    rows, columns = (int(side / pitch) - 1 for side in slide.box.shape)
    if min(rows, columns) < _WINDOW:
        return
    one, other = (
        each.resampled(pitch, (rows, columns)).astype(np.float32) for each in (finer, coarser)
    )
    shift = _means(one - other)
    difference = _means((one - other) ** 2) - shift**2
    variance = sum(_means(each**2) - _means(each) ** 2 for each in (one, other))
    unlike = (difference > _MIN_DIFFERENCE**2) & (difference > (1 - _MIN_CORRELATION) * variance)
    found = unlike | (np.abs(shift) > _MAX_SHIFT)
    if found.any():
        found &= _means(_lacking(slide, pitch, (rows, columns))) == 0
    side = round(_WINDOW * pitch)
    tops, lefts = _starts(rows) * pitch, _starts(columns) * pitch
    for row, column in np.argwhere(found):
        yield Box(round(lefts[column]), round(tops[row]), side, side)


def _starts(cells: int) -> np.ndarray:
    """The last window overlaps its neighbour, so that no strip is left out."""
    return np.minimum(np.arange(0, cells, _WINDOW), cells - _WINDOW)


def _means(values: np.ndarray) -> np.ndarray:
    means = cv2.blur(values, (_WINDOW, _WINDOW), anchor=(0, 0))
    return means[np.ix_(*map(_starts, values.shape))]


def _lacking(slide: Slide, pitch: float, shape: tuple[int, int]) -> np.ndarray:
    """Absent and undecodable tiles, which have reasons of their own."""
    whole = tuple(round(side / pitch) for side in slide.box.shape)
    lacking = slide.unscanned().resized(whole).pixels.astype(np.uint8)
    for tile in slide.unreadable:
        left, top, right, bottom = (
            int(edge / pitch) for edge in (tile.x, tile.y, tile.right, tile.bottom)
        )
        lacking[top : bottom + 1, left : right + 1] = 1
    grown = cv2.dilate(lacking, np.ones((5, 5), np.uint8))
    return grown[: shape[0], : shape[1]].astype(np.float32)
