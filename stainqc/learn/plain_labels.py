"""Labels for the pixels whose class is plain from colour and shape. The rest stay unlabelled.

No network takes part, so these labels can also score one.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc.bitmaps import Bitmap, closed, dilated, large_pieces, opened, pieces_meeting
from stainqc.colour import glass_colour, natural_density
from stainqc.geometry import Pixels

NO, UNSURE, YES = 0, 128, 255

Labels = NDArray[np.uint8]

# Pen is at least twice this many pixels across, where dye, pigment and coverslip edges are thinner.
_STROKE_RADIUS = 2
# A smaller piece may be a dot or a speck of dirt.
_STROKE_PIXELS = 250
# Ink fades out, and JPEG rings, this many pixels beyond its plain edge.
_FRINGE = 7
_DRY_REACH = 25


def plain_ink(picture: Pixels) -> Labels:
    """YES on solid strokes in colours that no stain has; NO far from anything like them."""
    density = natural_density(cv2.medianBlur(picture, 3), glass_colour(picture))
    red, green, blue = cv2.split(density)
    least, most = np.minimum(np.minimum(red, green), blue), np.maximum(np.maximum(red, green), blue)
    # Haematoxylin and eosin both absorb green most, and blood is paler than red pen.
    black = (least > 0.7) & (least > 0.6 * most) | (least > 1.3)
    cool = (red > 0.35) & (red > 1.1 * green) & (most - least > 0.15)
    cool |= (red > 1.1) & (red > 0.9 * green)
    warm = (blue > 1.1) & (blue > 0.68 * green) & (green > 1.45)
    edges = _along_the_frame(least > 0.1)
    solid = opened((black | cool | warm) & ~edges, _STROKE_RADIUS)
    strokes = large_pieces(solid, _STROKE_PIXELS)
    # A pen running dry is paler, and is known by the stroke that it carries on.
    dry = opened(closed(strokes | (least > 0.55) & (least > 0.58 * most), 1), _STROKE_RADIUS)
    strokes |= pieces_meeting(dry & ~edges, strokes) & dilated(strokes, _DRY_REACH)
    inky = (red > 0.1) & (red > green) | (red > 0.6) & (red > 0.85 * green)
    inky |= (least > 0.12) & (least > 0.78 * most) | (least > 0.42) & (least > 0.54 * most)
    inky |= (blue > 0.6) & (blue > 0.68 * green) & (red < 0.3 * green)
    inky |= (blue > 0.4) & (blue > 0.95 * green) & (blue > 1.3 * red)  # brown pen, or DAB
    inky = opened(inky & ~edges, 1)
    # Inky colour on a section, away from any stroke, is pigment or dye. On glass it may be pen.
    on_glass = cv2.blur((most < 0.04).astype(np.float32), (25, 25)) > 0.4
    faint = pieces_meeting(inky, dilated(strokes, _FRINGE) | solid | opened(inky & on_glass, 1))
    return labels_from(strokes, dilated(strokes, _FRINGE) | dilated(faint | solid, 4))


def plain_tissue(picture: Pixels, ink: Labels) -> Labels:
    """YES where stain is evident and NO on bare glass. Under ink, as on both sides of it."""
    density = natural_density(picture, glass_colour(picture))
    red, green, blue = cv2.split(cv2.GaussianBlur(density, (0, 0), 0.8))
    most = np.maximum(np.maximum(red, green), blue)
    tint = most - np.minimum(np.minimum(red, green), blue)
    # The edge of a section is where the stain falls to part of its strength close by.
    nearby = cv2.dilate(most, np.ones((5, 5), np.uint8))
    stained = (most > 0.06) & (tint > 0.022) & (tint > 0.1 * most) & (most > 0.3 * nearby)
    # Faint yellow and grey are mountant and shading.
    stained &= (most > 0.25) | (green > 1.4 * blue) & (most > 0.08)
    stained = large_pieces(closed(stained & (ink == NO), 2), 40)
    faint = (most > 0.03) & (tint > 0.015) & (green > blue) | (most > 0.1)
    # Fat can be as pale as glass, but is never as even.
    grain = np.abs(density[..., 1] - green) > 0.008
    fat = cv2.blur((grain & (nearby < 0.15)).astype(np.float32), (15, 15)) > 0.25
    labels = labels_from(stained, closed(stained | fat | faint & (most > 0.3 * nearby), 3))
    labels[_along_the_frame(most > 0.1) & ~stained] = NO
    labels[ink != NO] = UNSURE
    return np.where(ink == NO, labels, _like_their_surroundings(labels))


def _like_their_surroundings(labels: Labels) -> Labels:
    """YES or NO where all the labels close by agree."""
    yes, no = (cv2.blur((labels == label).astype(np.float32), (51, 51)) for label in (YES, NO))
    return labels_from((yes > 0.3) & (no < 0.005), (no < 0.3) | (yes > 0.001))


def labels_from(sure: Bitmap, doubtful: Bitmap) -> Labels:
    return np.where(sure, np.uint8(YES), doubtful * np.uint8(UNSURE))


def _along_the_frame(dark: Bitmap) -> Bitmap:
    """The edge of a coverslip: a long, level line near the top or bottom of the scan."""
    line = np.ones((1, max(dark.shape[1] // 3, 151) | 1), np.uint8)
    level = cv2.morphologyEx(dark.view(np.uint8), cv2.MORPH_OPEN, line)
    broad = cv2.morphologyEx(dark.view(np.uint8), cv2.MORPH_OPEN, np.ones((15, 15), np.uint8))
    margin = len(dark) // 25 + 1
    level[margin:-margin] = 0
    return dilated(level > broad, 2)
