"""Ink on bare glass is measured and taken out, since a network would see tissue in its streaks."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from stainqc import Box, Mask, Pixels, Scan, resize
from stainqc.bitmaps import Bitmap, dilated
from stainqc.colour import USUAL_GLASS

from .cells import cell_span, cells_among
from .grid import NO_CHANGE, Grid, node_colours

# Where most of the surroundings are near a cell, it is missed tissue or a pen with a sharp grain,
# and the network knows both.
_CROWD_UM, _NEAR_UM, _CROWDED_SHARES = 150.0, 12.0, (0.6, 0.85)
# Between these levels a channel goes from noise to signal. Below, the brightest stands in for it.
_LIVE_LEVELS = (15, 50)
_MOST_GAIN = 8.0
# In levels a node. On a steeper edge of the ink, what looks like detail is the edge itself.
_STEEP = 6.0
# In a mask's pixels: how far tissue or ink may reach beyond it.
_MARGIN = 1.5
# What differs more than this from the glass, beside a stroke on a thumbnail, may be tissue.
_CRUMB_CONTRAST = 0.08
# Opaque pen may have a sharp grain this far around it, which would pass for cells.
_GRAIN_UM = 40.0


class InkOnGlass:
    def __init__(
        self, scan: Scan, grid: Grid, tissue: Mask, reference: Mapping[str, np.ndarray]
    ) -> None:
        self._grid, self._opaque = grid, scan.masks["opaque"]
        glass = reference.get("glass_map", np.full((1, 1, 3), USUAL_GLASS))
        self._glass = [scan.mask(plane.astype(np.uint8)) for plane in np.moveaxis(glass, 2, 0)]
        ink = scan.masks["ink"]
        # In a thumbnail, JPEG smears the pen's colour beyond its mask.
        self.ink = ink.grown(_MARGIN * ink.downsample) if grid.is_thumbnail else ink
        self._bare = ~tissue.grown(_MARGIN * tissue.downsample)

    def plain(self, nodes: Box) -> np.ndarray:
        """Matrices that turn anything into the glass around it."""
        matrices = np.zeros((12, *nodes.shape), np.float32)
        matrices[3::4] = [self._grid.fractions(plane, nodes) for plane in self._glass]
        return matrices

    def matrices(self, picture: Pixels, nodes: Box) -> tuple[np.ndarray, np.ndarray]:
        """For bare glass, and how far they hold at each node, from 0 to 1."""
        grid = self._grid
        plain, bare = self.plain(nodes), grid.fractions(self._bare, nodes)
        if not bare.any():
            return plain, bare
        glass = plain[3::4]
        if grid.is_thumbnail:
            # It shows no cells to keep, but there may be a crumb of tissue beside the ink.
            crumb = np.abs(node_colours(picture) - glass).max(0) > _CRUMB_CONTRAST
            crumb &= grid.fractions(self.ink, nodes) == 0
            return np.where(crumb, NO_CHANGE, plain), bare
        grainy = grid.fractions(self._opaque, nodes) > 0.5
        grainy = dilated(grainy, math.ceil(_GRAIN_UM / grid.node_um)) & (bare > 0)
        cells = cells_among(grid, picture, nodes, (bare > 0) & ~grainy)
        measured, holds = _through_ink(picture, cells, grid.node_um, glass.transpose(1, 2, 0))
        return np.where(grainy, plain, measured), bare * holds


def _through_ink(
    picture: Pixels, found: Bitmap, node_um: float, glass: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Matrices that turn the ink into glass and keep what lies on it, and how far they hold.

    `found` marks the nodes that have cells, and `glass` is each node's own, from 0 to 1.
    """
    shape, span = found.shape, cell_span(node_um)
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
