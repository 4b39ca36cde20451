"""Ink on bare glass is measured and taken out, since a network would see tissue in its streaks."""

import math

import cv2
import numpy as np

from stainqc import Pixels, resize
from stainqc.bitmaps import Bitmap, dilated

from .cells import cell_span

# Where most of the surroundings are near a cell, it is missed tissue or a pen with a sharp grain,
# and the network knows both.
_CROWD_UM, _NEAR_UM, _CROWDED_SHARES = 150.0, 12.0, (0.6, 0.85)
# Between these levels a channel goes from noise to signal. Below, the brightest stands in for it.
_LIVE_LEVELS = (15, 50)
_MOST_GAIN = 8.0
# In levels a node. On a steeper edge of the ink, what looks like detail is the edge itself.
_STEEP = 6.0


def through_ink(
    picture: Pixels, found: Bitmap, node_um: float, glass: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Matrices that turn the ink into glass and keep what lies on it, and how far they hold.

    `found` marks the nodes that have cells, and `glass` is each node's own, from 0 to 1.
    """
    shape, span = found.shape, cell_span(node_um * len(found) / len(picture))
    near_cells = dilated(found, math.ceil(_NEAR_UM / node_um)).astype(np.float32)
    crowd = cv2.blur(near_cells, (max(round(_CROWD_UM / node_um), 1),) * 2)
    cells = cv2.dilate(found.view(np.uint8), np.ones((3, 3), np.uint8))[..., None]

    pixels = picture.astype(np.float32)
    around = cv2.morphologyEx(
        cv2.blur(pixels, (2, 2)), cv2.MORPH_CLOSE, np.ones((span, span), np.uint8)
    )
    plain = resize(pixels, shape)
    ink = plain + cells * (resize(around, shape) - plain)

    live = _ramp(ink, *_LIVE_LEVELS)[..., None]
    brightest = np.eye(3, dtype=np.float32)[ink.argmax(2)][..., None, :]
    sources = live * np.eye(3, dtype=np.float32) + (1 - live) * brightest
    gains = np.minimum(255 * glass[..., None] / np.maximum(ink, 1)[..., None, :], _MOST_GAIN)
    # What is too faint to be found keeps the contrast that it was scanned with, and so does noise.
    slope = cv2.morphologyEx(plain, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(2) / 2
    faint = 1 / (1 + (slope / _STEEP) ** 2)
    mixing = sources * np.where(cells[..., None] > 0, gains, faint[..., None, None])
    offsets = glass - (mixing @ ink[..., None])[..., 0] / 255
    matrices = np.concatenate([mixing, offsets[..., None]], 3).reshape(*shape, 12)
    return matrices.transpose(2, 0, 1), 1 - _ramp(crowd, *_CROWDED_SHARES)


def _ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    return np.clip((values - start) / (end - start), 0, 1)
