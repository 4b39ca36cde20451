"""What ink encloses, from its shape alone: closed lines, lines with gaps, and rings of dots."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]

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
_SPENT_AFTER = 3
# A space with more spent ink in it than this lies around a ring, not inside one.
_MOST_SPENT = 0.02
# Once a line has enclosed this share of the picture, which the loop of a letter never does, a space
# counts only if ink is this share of its outline, or dots are all that mark it.
_LEAST_RING, _LEAST_LINED = 0.01, 0.45
# A dot fills this share of the square around it; a disc fills 0.79.
_DOT_FILL = 0.45
# In pixels. Smaller holes are flaws in a stroke, and smaller marks are dust.
_LEAST_RADIUS = 2.5
_LEAST_MARK_AREA = 4


def enclosure(ink: Flags) -> Flags:
    """The enclosed pixels, without the ink itself."""
    marks, stats = pieces(ink)
    # The widest gap that each mark may still bridge. Dust bridges none.
    reach = np.where(stats[:, cv2.CC_STAT_AREA] >= _LEAST_MARK_AREA, np.inf, -1)
    reach[0] = -1
    enclosed, lined, active = np.zeros_like(ink), 0, np.zeros(len(stats), bool)
    for gap in _half_gaps(_WIDEST_GAP * _extent(ink) / 2):
        if not (reach >= gap).any():
            break
        if (active != (reach >= gap)).any():
            active = reach >= gap
            distance, spent = _distance_to(active[marks]), ink & ~active[marks]
        found = _closed_off(distance, gap, enclosed, spent) & ~ink
        if not found.any():
            continue
        lined = max(lined, _drop_pockets(found, marks, stats, lined > _LEAST_RING * ink.size))
        enclosed |= found
        for mark in np.unique(marks[_beside(found) & ink]):
            left, top, width, height, area = stats[mark]
            if np.count_nonzero(enclosed[top : top + height, left : left + width]) > area / 2:
                reach[mark] = min(reach[mark], _SPENT_AFTER * (gap + 1))
    return enclosed


def _drop_pockets(found: Flags, marks: np.ndarray, stats: np.ndarray, strict: bool) -> int:
    """Returns the largest area that a line surrounds. If `strict`, clears the chance pockets."""
    width, height, area = stats[:, 2:].T
    dots = area > _DOT_FILL * np.maximum(width, height) ** 2
    spaces, boxes = pieces(found)
    lined = 0
    for index, (left, top, across, down, size) in enumerate(boxes[1:], 1):
        window = slice(max(top - 1, 0), top + down + 1), slice(max(left - 1, 0), left + across + 1)
        space = spaces[window] == index
        rim = marks[window][_beside(space)]
        touched = np.unique(rim[rim > 0])
        if np.count_nonzero(rim) >= _LEAST_LINED * len(rim):
            lined = max(lined, int(size))
        elif strict and not (len(touched) > 2 and dots[touched].all()):
            found[window][space] = False
    return lined


def _beside(pixels: Flags) -> Flags:
    return cv2.dilate(pixels.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool) & ~pixels


def pieces(pixels: Flags, connectivity: int = 8) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's piece, with 0 for none, and each piece's box and area."""
    return cv2.connectedComponentsWithStats(pixels.view(np.uint8), connectivity=connectivity)[1:3]


def _extent(ink: Flags) -> int:
    """No space that the ink encloses is wider than this."""
    return min(*ink.shape, max(cv2.boundingRect(ink.view(np.uint8))[2:]))


def _half_gaps(widest: float) -> Iterator[float]:
    yield 0
    gap = 1.0
    while gap < widest:
        yield gap
        gap = max(gap * _GAP_STEP, gap + 0.5)


def _distance_to(pixels: Flags) -> NDArray[np.float32]:
    distance = cv2.distanceTransform((~pixels).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(distance, np.float32)


def _closed_off(distance: NDArray[np.float32], gap: float, known: Flags, spent: Flags) -> Flags:
    """The new spaces that a disc of radius `gap` cannot leave."""
    free = distance > gap
    spaces, stats = pieces(free, connectivity=4)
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
        if known[window][space].all() or spent[window][space].mean() > _MOST_SPENT:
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
    to_core = _distance_to(cores)
    return (to_core < _distance_to(outside)) & (to_core <= 2 * gap + 1)
