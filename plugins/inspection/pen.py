"""Sorts the marks that the overview takes for pen, by what they look like at high power."""

from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from stainqc.bitmaps import Bitmap, dilated

from .marks import Marks
from .networks.close_look import CloseLook
from .networks.overview import OverviewMaps
from .networks.tiles import CLOSE_MPP, WIDER_MPP, has_high_power
from .shapes import Shapes, red_beside_other_ink

# The mean probability of a mark on the overview. Real strokes reach the second, with their edges.
_SURE, _CERTAIN = 0.85, 0.95
# Close up, a mark is pen from the first probability and none under the second.
_CONFIRMED, _REFUTED = 0.5, 0.3
# Two networks that both hesitate have not seen pen.
_REFUTED_IF_UNSURE = 0.6
_PLAIN_TISSUE = 0.9
# Smaller marks are dust. A doubtful one must also be as large as the smallest dot of a pen.
_LEAST_PIXELS, _LEAST_DOUBTFUL_MM2 = 12, 0.005
# No nib makes a narrower dot.
_NARROWEST_DOT_MM = 0.22
# However faint, a mark that covers this share of the picture is large enough.
_WIDESPREAD = 0.05
# A lesser mark this many pixels from a stroke is a dry or faint part of it.
_BESIDE = 6
_MOST_TILES, _PIXELS_A_TILE = 48, 400
_MOST_WIDER_TILES, _TILES_AN_EDGE = 12, 4


@dataclass(frozen=True)
class PenMarks:
    pen: Bitmap
    doubtful: Bitmap
    tissue: Bitmap
    """The marks that are not pen because they are specimen, such as a silver-stained core."""


_sorted = WeakKeyDictionary[OverviewMaps, dict[Path, PenMarks]]()


def pen_marks(maps: OverviewMaps, look: CloseLook) -> PenMarks:
    """Stages with the same two models share the answer."""
    known = _sorted.setdefault(maps, {})
    if look.model not in known:
        known[look.model] = _sort(maps, look)
    return known[look.model]


def _perhaps_blood(maps: OverviewMaps, marked: Bitmap) -> Bitmap:
    """What is certainly pen stays with its stroke, since a fragment has no stroke's shape."""
    red = red_beside_other_ink(maps.picture, marked)
    if not red.any():
        return red
    parts = Marks(red)
    return parts.pixels_of(parts.mean(maps.probabilities["ink"]) < 255 * _CERTAIN)


def _taken_for(fault: str, maps: OverviewMaps, marks: Marks) -> Bitmap:
    """A lab's own model may have no map of faults."""
    if fault not in maps.probabilities:
        return np.zeros(len(marks.area), bool)
    return marks.mean(maps.probabilities[fault]) > 127


def _sort(maps: OverviewMaps, look: CloseLook) -> PenMarks:
    if "ink" not in maps.probabilities or not (marked := maps.probabilities["ink"] > 127).any():
        return PenMarks(*[np.zeros(maps.picture.shape[:2], bool)] * 3)
    marks = Marks(marked, _perhaps_blood(maps, marked))
    shapes, tissue = Shapes(maps.picture, marked, marks), maps.probabilities["tissue"] > 127
    score, pixel_mm = (
        marks.mean(maps.probabilities["ink"]) / 255,
        look.scan.slide.mpp and maps.mpp / 1000,
    )
    speck = shapes.is_spot & (shapes.width * (pixel_mm or np.inf) < _NARROWEST_DOT_MM)
    speck |= marks.area < _LEAST_PIXELS
    # Dirt and a coverslip's edge are as dark inside as pen, so wider tiles show their outlines.
    grain = shapes.is_spot & _taken_for("dust", maps, marks)
    # A ruled black stroke looks like a coverslip's edge too, but does not lie along the frame.
    coverslip = (score < _SURE) | shapes.half_hidden
    deserved = (grain + _TILES_AN_EDGE * coverslip) * ~speck * marks.area / marks.area.max()
    wider = look.of(marks, deserved, shapes.depth, _MOST_WIDER_TILES, WIDER_MPP)
    speck |= grain & (wider["dust"] > np.maximum(wider["ink"], _CONFIRMED))
    coverslip &= _taken_for("edge", maps, marks) | (wider["edge"] > _CONFIRMED)
    close = look.of(marks, np.sqrt(marks.area / _PIXELS_A_TILE) * ~speck, shapes.depth, _MOST_TILES)
    # A mark that got no tile has NaN, and so is neither of these.
    confirmed, unconfirmed = close["ink"] >= _CONFIRMED, close["ink"] < _CONFIRMED
    # Dense black is as blank close up as any dirt, so only what else is seen there refutes it.
    refuted = close["ink"] < np.where(score < _SURE, _REFUTED_IF_UNSURE, _REFUTED)
    refuted &= (close["tissue"] > 0.5) | (score < _SURE)
    if maps.mpp < 1.5 * CLOSE_MPP:
        # On a small field a tile shows no more than the overview did, and cannot overrule it.
        refuted &= marks.area <= _WIDESPREAD * marked.size

    left = unconfirmed | coverslip | shapes.like_dye(tissue, score, pixel_mm)
    left |= shapes.like_blood(tissue) & ((score < _CERTAIN) | shapes.is_spot & ~confirmed)
    # A dot on bare glass is erased outright, so its tiles must not show a scrap of tissue.
    left |= shapes.is_spot & (marks.mean(tissue) < 0.5) & (close["tissue"] > _PLAIN_TISSUE)
    if has_high_power(look.scan):
        # There are more marks than tiles, and no tissue is changed unseen.
        left |= np.isnan(close["ink"]) & ~speck & (marks.mean(tissue) > 0)
    pen = (score >= _SURE) & ~(left | speck)
    pen |= ~left & (marks.mean(dilated(marks.pixels_of(pen), _BESIDE)) > 0)
    large = marks.area * (pixel_mm or np.inf) ** 2 >= _LEAST_DOUBTFUL_MM2
    large |= marks.area > _WIDESPREAD * marked.size
    doubtful = large & ~(pen | speck | refuted | coverslip)
    return PenMarks(*map(marks.pixels_of, (pen, doubtful, refuted & (close["tissue"] > 0.5))))
