"""Faults above the section, which are all grey: bubbles, coverslip edges and dirt."""

import cv2
import numpy as np

from stainqc.bitmaps import Bitmap, closed, dilated, opened

from .pieces import Piece, pieces
from .view import View, is_grey

# Optical densities over the surroundings. Tissue's own texture hides fainter lines.
_LINE_ON_GLASS, _LINE_ON_TISSUE = 0.04, 0.08
_DIRT, _DEEP_DIRT = 0.3, 0.5
# Nothing stained is this dark in its brightest colour, however wide it is.
_BLACK = 40
_MIN_DIRT_UM = 25.0

_RIM_GAP_UM, _MAX_RIM_UM = 40.0, 200.0
# Smaller rings are glands, fat cells or droplets.
_MIN_BUBBLE_UM, _MIN_BUBBLE_PIXELS = 280.0, 18
# Surface tension keeps a bubble's outline smooth.
_MIN_ROUNDNESS = 0.72
_MIN_ARC = 0.5
_MAX_ARC_SCATTER = 0.07

_MIN_EDGE_UM, _LONG_EDGE_UM = 1500.0, 4000.0
_EDGE_GAP_UM = 150.0
_MAX_EDGE_WIDTH_UM = 700.0

_STATIONS = 60
_HALO_UM = 80.0


def grey_lines(view: View) -> Bitmap:
    return (view.shade > _LINE_ON_TISSUE) | ((view.shade > _LINE_ON_GLASS) & ~view.tissue)


def find_bubbles(view: View, lines: Bitmap) -> Bitmap:
    """What a grey rim encloses, be it whole or an arc of a circle."""
    bubbles = np.zeros(view.shape, np.uint8)
    smallest = max(view.length(_MIN_BUBBLE_UM), _MIN_BUBBLE_PIXELS)
    for piece in pieces(closed(lines, view.length(_RIM_GAP_UM)), smallest):
        corner = np.array([piece.window[1].start, piece.window[0].start], np.int32)
        for outline in _round_holes(piece, smallest) + _circle_of(piece, smallest):
            ring = outline.reshape(-1, 2) + corner
            if reach := _ridge_reach(view, np.vstack([ring, ring[:1]]), _MAX_RIM_UM):
                cv2.fillConvexPoly(bubbles, ring, 1)
                cv2.polylines(bubbles, [ring], True, 1, 2 * reach + 1)
    return bubbles.view(bool)


def find_edges(view: View, lines: Bitmap) -> Bitmap:
    """Grey lines that run straight for a good part of the scan."""
    shortest = view.length(min(max(0.45 * min(view.shape) * view.mpp, _MIN_EDGE_UM), _LONG_EDGE_UM))
    thin = np.zeros(view.shape, np.uint8)
    for piece in pieces(view.grown(lines, _EDGE_GAP_UM / 2), shortest):
        thin[piece.window] |= piece.inside & lines[piece.window]
    # Hough's transform would find lines in any wide smear.
    thin &= ~opened(thin.view(bool), view.length(_MAX_EDGE_WIDTH_UM / 2))
    if not thin.any():
        return thin.view(bool)
    segments = cv2.HoughLinesP(
        thin,
        rho=1,
        theta=np.pi / 360,
        threshold=shortest // 3,
        minLineLength=shortest,
        maxLineGap=view.length(_EDGE_GAP_UM),
    )
    along = np.zeros(view.shape, np.uint8)
    for ends in () if segments is None else segments.reshape(-1, 2, 2):
        if reach := _ridge_reach(view, ends, _MAX_EDGE_WIDTH_UM):
            cv2.polylines(along, [ends], False, 1, 2 * reach + 1)
    return closed((along & thin).view(bool), view.length(_EDGE_GAP_UM / 2))


def find_dirt(view: View) -> Bitmap:
    """Dust, fibres and other dark spots."""
    black = cv2.inRange(view.pixels, (0, 0, 0), (_BLACK, _BLACK, _BLACK)) > 0
    dirt = opened(black & ~view.near_ink, 1)
    for piece in pieces(view.shade > _DIRT, np.sqrt(2) * max(_MIN_DIRT_UM / view.mpp, 1.5), 3):
        if not (beside := piece.rim(1, 3)).any():
            continue
        # Dirt is a step darker than what touches it. Dense tissue fades in instead.
        own, around = (view.density_of(piece.of(view.pixels, part)) for part in (None, beside))
        step = own.mean(0) - around.mean(0)
        # JPEG bleeds the tissue's colour into a deep speck, which upsets its green.
        if step.min() >= _DIRT and is_grey(step if step.min() < _DEEP_DIRT else step[::2]):
            dirt[piece.window] |= dilated(piece.inside, 1) & (view.shade[piece.window] > _DIRT / 2)
    return dirt


def stray(view: View, marks: Bitmap) -> Bitmap:
    """The marks that are far from any other tissue, and so were only mistaken for it."""
    if not (marks & view.tissue).any():
        return marks
    solid = opened(view.tissue & ~view.grown(marks, _HALO_UM), view.length(_HALO_UM))
    return marks & ~view.grown(solid, _MAX_EDGE_WIDTH_UM) if solid.any() else marks & ~view.tissue


def _ridge_reach(view: View, path: np.ndarray, widest_um: float) -> int:
    """How many pixels to either side the grey line along the path reaches; 0 if there is none.

    Texture cancels in the median of many cuts across the path, and a true line does not.
    """
    travelled = np.concatenate([[0], np.hypot(*np.diff(path, axis=0).T).cumsum()])
    stations = np.linspace(0, travelled[-1], _STATIONS)
    x, y = (np.interp(stations, travelled, axis) for axis in path.T)
    heading = np.arctan2(np.gradient(y), np.gradient(x))
    reach = max(view.length(widest_um), 4)
    offsets = np.arange(-reach, reach + 1)[:, None]
    rows, columns = np.rint([y + offsets * np.cos(heading), x - offsets * np.sin(heading)])
    rows, columns = rows.astype(int), columns.astype(int)
    inside = (rows >= 0) & (rows < view.shape[0]) & (columns >= 0) & (columns < view.shape[1])
    rows, columns = rows.clip(0, view.shape[0] - 1), columns.clip(0, view.shape[1] - 1)
    seen = inside[reach] & ~view.near_ink[rows[reach], columns[reach]]
    if seen.mean() < _MIN_ARC:
        return 0
    cuts = view.density_of(view.pixels[rows[:, seen], columns[:, seen]])
    profile = np.median(cuts - cuts.mean(0), axis=1)
    level = profile.mean(1)
    peak = reach // 2 + int(level[reach // 2 : -(reach // 2)].argmax())
    sides = np.median(profile[:peak], axis=0), np.median(profile[peak + 1 :], axis=0)
    # A line along the frame has only one side.
    framed = inside[[0, -1]][:, seen].mean(1) < 0.5
    step = profile[peak] - (min if framed.any() else max)(sides, key=np.mean)
    on_tissue = view.tissue[rows[:, seen], columns[:, seen]].mean() > 0.5
    if step.min() < (_LINE_ON_TISSUE if on_tissue else _LINE_ON_GLASS) or not is_grey(step):
        return 0
    below = np.flatnonzero(level < level[peak] - step.mean() / 2)
    first, last = below[below < peak].max(initial=0), below[below > peak].min(initial=2 * reach)
    return int(max(reach - first, last - reach))


def _round_holes(piece: Piece, smallest: int) -> list[np.ndarray]:
    outlines, family = cv2.findContours(
        piece.inside.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
    )
    holes = []
    for outline, (*_, parent) in zip(outlines, family[0], strict=True):
        area = cv2.contourArea(outline)
        if parent >= 0 and area >= np.pi * (0.4 * smallest) ** 2:
            hull = cv2.convexHull(outline)
            if 4 * np.pi * area / cv2.arcLength(hull, True) ** 2 >= _MIN_ROUNDNESS:
                holes.append(hull)
    return holes


def _circle_of(piece: Piece, smallest: int) -> list[np.ndarray]:
    """The outline of the circle that the piece is a good part of, if any."""
    y, x = np.nonzero(piece.inside)
    terms = np.column_stack([2 * x, 2 * y, np.ones_like(x)])
    centre_x, centre_y, _ = np.linalg.lstsq(terms, x**2 + y**2)[0]
    radii = np.hypot(x - centre_x, y - centre_y)
    if 2 * radii.mean() < smallest or radii.std() > _MAX_ARC_SCATTER * radii.mean():
        return []
    sectors, _ = np.histogram(np.arctan2(y - centre_y, x - centre_x), 36, (-np.pi, np.pi))
    if np.mean(sectors > 0) < _MIN_ARC:
        return []
    centre, radius = (round(centre_x), round(centre_y)), round(radii.mean())
    return [np.array(cv2.ellipse2Poly(centre, (radius, radius), 0, 0, 360, 5), np.int32)]
