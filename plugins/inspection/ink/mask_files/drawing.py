"""From shapes to pixels. A pixel is set if its centre is inside."""

from collections.abc import Sequence

import numpy as np

from stainqc import Box
from stainqc.bitmaps import Bitmap

from .shapes import BadMaskFile, Layer, Ring, Shape

MAX_VERTICES = 500_000
MAX_OUTLINES = 20_000
# These two bound the time that drawing takes. Real ink is a hundred times under each.
MAX_COVERINGS = 100
MAX_CROSSINGS = 2_000


def check_limits(layers: Sequence[Layer], slide: Box) -> None:
    shapes = [shape for layer in layers for shape in layer.shapes]
    rings = [part for shape in shapes for part in (shape.outline, *shape.holes)]
    if len(rings) > MAX_OUTLINES:
        raise BadMaskFile(f"it has {len(rings):,} outlines, and the limit is {MAX_OUTLINES:,}")
    if (vertices := sum(map(len, rings))) > MAX_VERTICES:
        raise BadMaskFile(f"it has {vertices:,} vertices, and the limit is {MAX_VERTICES:,}")
    clipped = [np.clip(part / (slide.width, slide.height), 0, 1) for part in rings]
    if sum(np.ptp(part, axis=0).prod() for part in clipped) > MAX_COVERINGS:
        raise BadMaskFile(f"its shapes span the slide more than {MAX_COVERINGS} times over")
    if sum(np.abs(np.diff(part[:, 1])).sum() for part in clipped) > MAX_CROSSINGS:
        raise BadMaskFile(f"its outlines cross the slide more than {MAX_CROSSINGS:,} times")


def draw(layer: Layer, slide: Box, picture: Bitmap) -> None:
    """Adds a layer to a picture of the slide, shape by shape: where two meet, the later wins."""
    whole = Box(0, 0, picture.shape[1], picture.shape[0])
    scale = np.array([whole.width / slide.width, whole.height / slide.height])
    filled = [(*_filled(shape, scale, whole), shape.negative) for shape in layer.shapes]
    if not any(shape.negative for shape in layer.shapes):
        for box, inside, _ in filled:
            picture[box.within(whole)] |= inside
        return
    span = filled[0][0]
    for box, _, _ in filled:
        span |= box
    own = np.zeros(span.shape, bool)
    drawn_too_soon = []
    for box, inside, negative in filled:
        under = own[box.within(span)]
        if negative and not under[inside].any():
            drawn_too_soon.append((under, inside))
        under[inside] = not negative
    # A hole may be drawn before the shape that goes around it.
    for under, inside in drawn_too_soon:
        under[inside] = False
    picture[span.within(whole)] |= own


def _filled(shape: Shape, scale: Ring, whole: Box) -> tuple[Box, Bitmap]:
    box, inside = _inside(shape.outline * scale, whole)
    for hole in shape.holes:
        hole_box, in_hole = _inside(hole * scale, box)
        inside[hole_box.within(box)] &= ~in_hole
    return box, inside


def _inside(points: Ring, frame: Box) -> tuple[Box, Bitmap]:
    """By winding number, so that a freehand line may cross itself.

    OpenCV's fillPoly also sets every pixel that the outline touches, so a mask would grow each
    time that it was exported and read back.
    """
    corners = (frame.x, frame.y), (frame.right, frame.bottom)
    cells = np.clip(np.ceil(points - 0.5), *corners).astype(int)
    box = Box.between(*cells.min(0).tolist(), *cells.max(0).tolist())
    start, end = points, np.roll(points, -1, axis=0)
    first, last = cells[:, 1], np.roll(cells[:, 1], -1)
    spans = np.abs(last - first)
    edge = np.repeat(np.arange(len(points)), spans)
    rows = np.minimum(first, last)[edge] + np.arange(len(edge)) - (spans.cumsum() - spans)[edge]
    along = (rows + 0.5 - start[edge, 1]) / (end - start)[edge, 1]
    xs = start[edge, 0] + along * (end - start)[edge, 0]
    columns = np.clip(np.ceil(xs - 0.5), box.x, box.right).astype(int)
    turns = np.zeros((box.height, box.width + 1), np.int16)
    np.add.at(turns, (rows - box.y, columns - box.x), np.sign(last - first)[edge])
    return box, turns.cumsum(axis=1, dtype=np.int16)[:, :-1] != 0
