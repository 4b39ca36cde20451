"""Mends the tissue, ink and opaque maps under opaque ink, where a network has nothing to go by."""

from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc import Box, Pixels
from stainqc.bitmaps import Bitmap, closed, dilated, labelled, pieces_meeting

Probabilities = Mapping[str, NDArray[np.uint8]]

# The network loses track of what lies under ink that covers a square this many pixels wide.
_WIDE = 65
# Black that flare has lifted is still under the first level, and varies by less than the second.
_DIM, _BLANK = 64, 1.0
# An unscanned black tile is as blank, but the network calls less than this share of it opaque.
_SOME_OPAQUE = 0.2
_RIM = 8


def settle_hidden_tissue(picture: Pixels, probabilities: Probabilities) -> None:
    """Changes the maps in place. Opaque ink hides tissue where tissue runs into it."""
    opaque = probabilities["opaque"] > 191
    if not opaque.any():
        return
    tissue = probabilities["tissue"] > 127
    if (tissue & opaque).any():
        probabilities["tissue"][tissue & ~pieces_meeting(tissue, ~dilated(opaque, _RIM // 2))] = 0
    dim = cv2.inRange(picture, (0, 0, 0), (_DIM,) * 3) > 0
    if _wide(opaque | dim).any():
        _carry_across(_wide(opaque | dim & _blank(picture)), dim, probabilities)


def _wide(covered: Bitmap) -> Bitmap:
    square = np.ones((_WIDE, _WIDE), np.uint8)
    return cv2.morphologyEx(covered.view(np.uint8), cv2.MORPH_OPEN, square) > 0


def _blank(picture: Pixels) -> Bitmap:
    grey = cv2.blur(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (2, 2))
    detail = cv2.absdiff(grey, cv2.medianBlur(grey, 9))
    return cv2.medianBlur((detail <= _BLANK).view(np.uint8), 9) > 0


def _carry_across(wide: Bitmap, dim: Bitmap, probabilities: Probabilities) -> None:
    """Each wide piece is opaque throughout, and hides tissue unless glass lies around it."""
    labels, stats = labelled(wide)
    whole = Box(0, 0, wide.shape[1], wide.shape[0])
    for label, place in enumerate(stats[1:, :4].tolist(), 1):
        window = (Box(*place).grown(3 * _RIM) & whole).within(whole)
        tissue, ink, opaque = (probabilities[name][window] for name in ("tissue", "ink", "opaque"))
        piece = labels[window] == label
        if (opaque[piece] > 127).mean() < _SOME_OPAQUE:
            continue
        ink[piece] = opaque[piece] = 255
        rim = dilated(piece, 2 * _RIM) & ~dilated(piece, _RIM)
        # With nothing around it, a bright field is glass seen through ink, and a dark one anything.
        evidence = closed(tissue > 127, _RIM)[rim] if rim.any() else dim[window][piece]
        if evidence.mean() >= 0.5:
            tissue[piece] = 255
