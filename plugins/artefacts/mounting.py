"""Faults above the section, which are all grey: bubbles, coverslip edges and dirt."""

import cv2
import numpy as np

from .view import GREYNESS, Bitmap, Piece, View, closed, dilated, opened, pieces

# Optical densities over the surroundings. Tissue's own texture hides fainter lines.
_LINE_ON_GLASS, _LINE_ON_TISSUE = 0.04, 0.1
_DIRT = 0.3
# Nothing stained is this dark in its brightest colour, however wide it is.
_BLACK = 45
_MIN_DIRT_UM = 25.0

_RIM_GAP_UM, _MAX_RIM_UM = 40.0, 200.0
# Smaller rings are glands, fat cells or droplets.
_MIN_BUBBLE_UM = 280.0
# Surface tension keeps a bubble's outline smooth.
_MIN_ROUNDNESS = 0.72
_MIN_ARC = 0.55
_MAX_ARC_SCATTER = 0.07

_MIN_EDGE_UM, _LONG_EDGE_UM = 1500.0, 5000.0
_EDGE_GAP_UM = 150.0
_MAX_EDGE_WIDTH_UM = 700.0


def grey_lines(view: View) -> Bitmap:
    return np.asarray(view.shade > np.where(view.tissue, _LINE_ON_TISSUE, _LINE_ON_GLASS))


def find_bubbles(view: View, lines: Bitmap) -> Bitmap:
    """What a grey rim encloses, be it whole or an arc of a circle."""
    bubbles = np.zeros(view.shape, np.uint8)
    smallest = max(view.length(_MIN_BUBBLE_UM), 8)
    reach = view.length(_MAX_RIM_UM)
    for piece in pieces(closed(lines, view.length(_RIM_GAP_UM)), smallest, reach + 3):
        for outline in _round_holes(piece, smallest) or _circle_of(piece, smallest):
            inner = np.zeros(piece.inside.shape, np.uint8)
            cv2.fillConvexPoly(inner, outline, 1)
            rim = Piece(piece.window, piece.inside & dilated(inner.view(bool), reach))
            drawn = Piece(piece.window, rim.inside & lines[piece.window])
            if drawn.inside.any() and _stands_out(drawn, rim.rim(1, 3), view, _LINE_ON_TISSUE):
                bubbles[piece.window] |= rim.inside
                corner = (piece.window[1].start, piece.window[0].start)
                cv2.fillConvexPoly(bubbles, outline + np.array(corner, np.int32), 1)
    return view.grown(bubbles.view(bool), view.mpp)


def find_edges(view: View, lines: Bitmap) -> Bitmap:
    """Grey lines that run straight for a good part of the scan."""
    shortest = view.length(min(max(0.45 * min(view.shape) * view.mpp, _MIN_EDGE_UM), _LONG_EDGE_UM))
    thin = np.zeros(view.shape, np.uint8)
    for piece in pieces(view.grown(lines, _EDGE_GAP_UM / 2), shortest):
        # Hough's transform would find lines in any wide smear or cloud of specks.
        wide = opened(piece.inside, view.length(_MAX_EDGE_WIDTH_UM / 2 + _EDGE_GAP_UM))
        thin[piece.window] |= piece.inside & ~wide & lines[piece.window]
    if not thin.any():
        return thin.view(bool)
    segments = cv2.HoughLinesP(
        dilated(thin.view(bool), 1).view(np.uint8),
        rho=1,
        theta=np.pi / 360,
        threshold=int(shortest / 2),
        minLineLength=shortest,
        maxLineGap=view.length(_EDGE_GAP_UM),
    )
    along = np.zeros(view.shape, np.uint8)
    if segments is not None:
        ends = list(segments.reshape(-1, 2, 2))
        cv2.polylines(along, ends, False, 1, view.length(_MAX_EDGE_WIDTH_UM))
    return closed((along & thin).view(bool), view.length(_EDGE_GAP_UM / 2))


def find_dirt(view: View) -> Bitmap:
    """Dust, fibres and other dark spots."""
    dirt = (cv2.inRange(view.pixels, np.zeros(3), np.full(3, _BLACK, float)) > 0) & ~view.near_ink
    for piece in pieces(view.shade > _DIRT, np.sqrt(2) * max(_MIN_DIRT_UM / view.mpp, 1.5), 3):
        if _stands_out(piece, piece.rim(1, 3), view, _DIRT):
            dirt[piece.window] |= dilated(piece.inside, 1) & (view.shade[piece.window] > _DIRT / 2)
    return dirt


def _stands_out(piece: Piece, beside: Bitmap, view: View, least: float) -> bool:
    """Whether it is a grey step darker than what touches it. Dense tissue fades in instead."""
    if not beside.any():
        return True
    step = piece.of(view.density).mean(0) - piece.of(view.density, beside).mean(0)
    return bool(step.min() >= max(least, GREYNESS * step.max()))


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
    sectors, _ = np.histogram(np.arctan2(y - centre_y, x - centre_x), 36, (-np.pi, np.pi))
    if (
        2 * radii.mean() < smallest
        or radii.std() > _MAX_ARC_SCATTER * radii.mean()
        or np.mean(sectors > 0) < _MIN_ARC
    ):
        return []
    centre, radius = (round(centre_x), round(centre_y)), round(radii.mean())
    return [np.array(cv2.ellipse2Poly(centre, (radius, radius), 0, 0, 360, 5), np.int32)]
