"""Finds cells under ink on glass. They are in focus, and the ink's own grain is not."""

import cv2
import numpy as np

from stainqc import Box, Pixels, resize
from stainqc.bitmaps import Bitmap

from .grid import Grid
from .layout import PIXELS_A_NODE

# A cell, or a small cluster, is darker than all its sides within this span. Streaks run on.
_SPAN_UM = 56.0
_LEAST_LEVELS, _LEAST_CONTRAST = 3.0, 0.08
# At this scale, a sharp thing's finest detail has this share of its contrast.
_CLOSE_MPP, _SHARP_SHARE, _NOISE_LEVELS = 2.0, 0.13, 2.5
# In nodes: only blocks with a dark spot are read again.
_BLOCK = 32


def cell_span(node_um: float) -> int:
    """An odd number of the network's pixels that is wider than a cell."""
    return max(round(_SPAN_UM * PIXELS_A_NODE / node_um) // 2, 2) * 2 + 1


def cells_among(grid: Grid, picture: Pixels, nodes: Box, where: Bitmap) -> Bitmap:
    """Which of these nodes hold a cell."""
    step, span = PIXELS_A_NODE, cell_span(grid.node_um)
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    found = (resize(_spots(grey, span).astype(np.float32), nodes.shape) > 0) & where
    contrast = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((span, span), np.uint8))
    contrast = cv2.dilate(contrast, np.ones((2 * step + 1,) * 2, np.uint8))[::step, ::step]
    least = np.maximum(_SHARP_SHARE * contrast, _NOISE_LEVELS)
    for block in (tile & nodes for tile in nodes.tiles(_BLOCK)):
        if found[part := block.within(nodes)].any():
            found[part] &= _finest_detail(grid, block) > least[part]
    return found


def _spots(grey: np.ndarray, span: int) -> Bitmap:
    diagonal = np.eye(span, dtype=np.uint8)
    lines = np.ones((1, span), np.uint8), np.ones((span, 1), np.uint8), diagonal, diagonal[::-1]
    around = np.minimum.reduce([cv2.morphologyEx(grey, cv2.MORPH_CLOSE, line) for line in lines])
    return cv2.subtract(around, grey) > np.maximum(_LEAST_CONTRAST * around, _LEAST_LEVELS)


def _finest_detail(grid: Grid, nodes: Box) -> np.ndarray:
    """The most that a pixel in or beside each node is darker than its neighbours."""
    step = int(np.clip(round(grid.node_um / _CLOSE_MPP), 1, grid.spacing))
    pixels = grid.slide.read(grid.pixels(nodes), grid.spacing / step)
    pixels = resize(pixels, (step * nodes.height, step * nodes.width))
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    darker = cv2.dilate(
        cv2.GaussianBlur(grey, (0, 0), 1) - grey, np.ones((2 * step,) * 2, np.uint8)
    )
    return darker[step // 2 :: step, step // 2 :: step]
