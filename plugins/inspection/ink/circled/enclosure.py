"""What ink encloses, from its shape alone: closed lines, lines with gaps, and rings of dots."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc.bitmaps import Bitmap, distance_to, filled, labelled

# A gap may be this share of the width behind it. Four dots in a square leave gaps of 0.71.
_WIDEST_GAP = 0.82
_GAP_STEP = 1.12
# The scan's edge may be this share of the outline. It is 0.39 of a ring that it cuts in half,
# and over 0.5 of whatever a straight line cuts off.
_MOST_EDGE = 0.42
# A pocket between loose ink and the scan's edge is weaker evidence than a line that meets it.
_MOST_EDGE_WITH_GAPS = 0.25
# A line that has closed may bridge gaps this many times wider, for its other lobes. Then it is
# spent, so that it encloses nothing together with the next ring or the handwriting beside it.
_SPENT_AFTER = 5
# Once a line has enclosed this share of the picture, which the loop of a letter never does, a space
# counts only if ink is this share of its outline, or dots are all that mark it.
_LEAST_RING, _LEAST_LINED = 0.01, 0.45
# A dot fills this share of the square around it; a disc fills 0.79.
_DOT_FILL = 0.45
# In pixels. Smaller holes are flaws in a stroke, smaller marks are dust, and a line no thicker
# than the last, along the scan's edge, is not pen.
_LEAST_RADIUS = 2.5
_LEAST_MARK_AREA = 4
_RIM = 4


def enclosure(ink: Bitmap) -> Bitmap:
    """The enclosed pixels, without the ink itself."""
    marks, stats = labelled(_without_rim(ink))
    # The widest gap that each mark may still bridge. Dust bridges none.
    reach = np.where(stats[:, cv2.CC_STAT_AREA] >= _LEAST_MARK_AREA, np.inf, -1)
    reach[0] = -1
    enclosed, lined, active = np.zeros_like(ink), 0, np.zeros(len(stats), bool)
    for gap in _half_gaps(_WIDEST_GAP * _extent(ink) / 2):
        if not (reach >= gap).any():
            break
        if (active != (reach >= gap)).any():
            active = reach >= gap
            lines = marks * active[marks]
            distance = distance_to(lines > 0)
        found = _closed_off(distance, gap, enclosed) & ~ink
        if not found.any():
            continue
        lined = max(lined, _drop_pockets(found, lines, stats, lined > _LEAST_RING * ink.size))
        enclosed |= found
        for mark in np.unique(marks[_beside(found) & (marks > 0)]):
            left, top, width, height, area = stats[mark]
            if np.count_nonzero(enclosed[top : top + height, left : left + width]) > area / 2:
                reach[mark] = min(reach[mark], _SPENT_AFTER * (gap + 1))
    return enclosed


def _without_rim(ink: Bitmap) -> Bitmap:
    """A thin dark line along the scan's edge is the coverslip's, and would wall in the slide."""
    kept = ink.copy()
    for view in (kept, kept[::-1], kept.T, kept.T[::-1]):
        rim = view[: 2 * _RIM]
        rim[:, rim.sum(0) <= _RIM] &= np.arange(len(rim))[:, None] >= _RIM + 1
    return kept


def _drop_pockets(found: Bitmap, marks: np.ndarray, stats: np.ndarray, strict: bool) -> int:
    """Returns the largest area that a line surrounds. If `strict`, clears the chance pockets."""
    width, height, area = stats[:, 2:].T
    dots = area > _DOT_FILL * np.maximum(width, height) ** 2
    spaces, boxes = labelled(found)
    # With a border, the scan's edge is a part of the outline that has no ink.
    spaces, marks = np.pad(spaces, 1), np.pad(marks, 1)
    lined = 0
    for index, (left, top, across, down, size) in enumerate(boxes[1:], 1):
        window = slice(top, top + down + 2), slice(left, left + across + 2)
        space = spaces[window] == index
        rim = marks[window][_beside(filled(space))]
        touched = np.unique(rim[rim > 0])
        if np.count_nonzero(rim) >= _LEAST_LINED * len(rim):
            lined = max(lined, int(size))
        elif strict and not (len(touched) > 2 and dots[touched].all()):
            found[top : top + down, left : left + across] &= ~space[1:-1, 1:-1]
    return lined


def _beside(pixels: Bitmap) -> Bitmap:
    return cv2.dilate(pixels.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool) & ~pixels


def _extent(ink: Bitmap) -> int:
    """No space that the ink encloses is wider than this."""
    return min(*ink.shape, max(cv2.boundingRect(ink.view(np.uint8))[2:]))


def _half_gaps(widest: float) -> Iterator[float]:
    yield 0
    gap = 1.0
    while gap < widest:
        yield gap
        gap = max(gap * _GAP_STEP, gap + 0.5)


def _closed_off(distance: NDArray[np.float32], gap: float, known: Bitmap) -> Bitmap:
    """The new spaces that a disc of radius `gap` cannot leave."""
    free = distance > gap
    spaces, stats = labelled(free, connectivity=4)
    rim = np.concatenate([spaces[0], spaces[-1], spaces[:, 0], spaces[:, -1]])
    on_edge = np.bincount(rim, minlength=len(stats))
    inside = np.zeros(len(stats), bool)
    for index, (left, top, width, height, _) in enumerate(stats[1:], 1):
        # No convex outline is longer than its box's, so this saves tracing the open glass.
        most_edge = _MOST_EDGE_WITH_GAPS if gap else _MOST_EDGE
        if on_edge[index] > most_edge * 2 * (width + height):
            continue
        window = slice(top, top + height), slice(left, left + width)
        space = spaces[window] == index
        if known[window][space].all():
            continue
        if distance[window][space].max() < max(gap / _WIDEST_GAP, _LEAST_RADIUS):
            continue
        hull = cv2.convexHull(cv2.findNonZero(space.view(np.uint8)))
        inside[index] = on_edge[index] <= most_edge * cv2.arcLength(hull, closed=True)
    if not inside.any():
        return np.zeros_like(free)
    cores = inside[spaces]
    if not gap:
        return cores
    # Halfway between the two sides is the straight line across each gap.
    outside = (on_edge > 0)[spaces] & free & ~cores
    if not outside.any():
        return np.zeros_like(free)  # all that is left of the open slide
    to_core = distance_to(cores)
    return (to_core < distance_to(outside)) & (to_core <= 2 * gap + 1)
