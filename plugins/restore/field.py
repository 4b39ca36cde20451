"""The field of colour transforms over a slide, worked out a tile at a time as it is needed.

Tiles lie on a fixed grid and fade into each other, so the field never depends on who asks for what.
"""

import functools
import math
from collections.abc import Mapping

import cv2
import numpy as np

from stainqc import Box, Mask, Model, Scan

from . import zones
from .layout import MOST_SHRINK, PIXELS_A_NODE, SIDE_STEP, STAIN_SAMPLES, USUAL_GLASS
from .scale import network_downsample

# In nodes: the distance between tiles, and how far each reaches into its neighbours.
_STRIDE, _OVERLAP = 128, 16
# Three rows of tiles across a slide 4 cm wide, at 1.2 MB each.
_TILES_KEPT = 128
# The sigma of the finest feature that the field may have. It cannot draw a nucleus.
_SMOOTHNESS_UM = 3.0
_NO_CHANGE = np.eye(3, 4, dtype=np.float32).reshape(12, 1, 1)


class Field:
    """Each node covers `spacing` × `spacing` pixels and holds a 3 × 4 matrix, less the identity."""

    def __init__(self, scan: Scan, model: Model, reference: Mapping[str, np.ndarray]) -> None:
        self._slide, self._model, self._ink = scan.slide, model, scan.masks["ink"]
        downsample = network_downsample(scan.slide)
        self.spacing = round(PIXELS_A_NODE * downsample)
        width, height = (math.ceil(side / self.spacing) for side in scan.slide.box.shape[::-1])
        self.nodes = Box(0, 0, width, height)

        opaque, tissue = scan.masks["opaque"], scan.masks["tissue"]
        self._reach = zones.reach(scan)
        # Masks are interpolated to nodes and nodes to pixels, and each spreads a little.
        spread = 2 * math.ceil(self.spacing / self._reach.downsample + 0.5) + 1
        reached = cv2.dilate(self._reach.levels, np.ones((spread, spread), np.uint8))
        self._reached = cv2.integral(np.minimum(reached, 1))
        # Hidden tissue stays hidden, so that nobody takes it for a gap or for what was there.
        self._kept = scan.masks["suspect"] | (opaque & tissue)
        self._wiped = opaque - tissue

        self._glass = reference.get("glass", np.full(3, USUAL_GLASS)).astype(np.float32) / 255
        self._stain = reference.get("stain", np.zeros((STAIN_SAMPLES, 3))).astype(np.float32) / 255
        sigma = _SMOOTHNESS_UM / (self.spacing * scan.slide.nominal_mpp)
        self._sigma = sigma if sigma > 0.5 else 0.0
        known = ("glass" in reference, "stain" in reference)
        shrink = math.log2(min(downsample, MOST_SHRINK))
        self._hints = np.array([*self._glass, *known, shrink, min(self._sigma, 6)], np.float32)
        self._tile = functools.lru_cache(_TILES_KEPT)(self._worked_out)

    def touches(self, box: Box) -> bool:
        """It is asked of every tile, so it takes four look-ups in a summed-area table."""
        rows, columns = self._reach.shape
        width, height, total = self._slide.width, self._slide.height, self._reached.item
        left, right = (
            max(box.x * columns // width, 0),
            min(-(-box.right * columns // width), columns),
        )
        top, bottom = max(box.y * rows // height, 0), min(-(-box.bottom * rows // height), rows)
        if left >= right or top >= bottom:
            return False
        return total(bottom, right) + total(top, left) > total(top, right) + total(bottom, left)

    def over(self, nodes: Box) -> np.ndarray:
        """12 × height × width, for a box of nodes inside `self.nodes`."""
        field = np.zeros((12, *nodes.shape), np.float32)
        for cell in (nodes.grown(_OVERLAP) & self.nodes).tiles(_STRIDE):
            tile = cell.grown(_OVERLAP) & self.nodes
            if (part := tile & nodes) and self.touches(self._pixels(part)):
                field[:, *part.within(nodes)] += self._tile(cell)[:, *part.within(tile)]
        return field

    def _worked_out(self, cell: Box) -> np.ndarray:
        tile = cell.grown(_OVERLAP) & self.nodes
        field = self._predicted(tile)
        if self._wiped.touches(self._near(tile)):
            glass = np.column_stack([np.zeros((3, 3), np.float32), self._glass]).reshape(12, 1, 1)
            field += (glass - field) * self._shares(self._wiped, tile)
        share = self._shares(self._reach, tile) * self._fade(cell, tile)
        if self._kept.touches(self._near(tile)):
            # Wholly kept up to the mask's own edge and a node beyond it.
            kept = cv2.dilate(self._shares(self._kept, tile), np.ones((3, 3), np.uint8))
            share *= np.clip(1 - 2 * kept, 0, 1)
        field -= _NO_CHANGE
        field *= share
        return field

    def _predicted(self, tile: Box) -> np.ndarray:
        # A tile cut short by the slide's edge looks further inward instead.
        side = _STRIDE + 2 * _OVERLAP
        seen = (tile | Box(tile.right - side, tile.bottom - side, side, side)) & self.nodes
        height, width = (length * PIXELS_A_NODE for length in seen.shape)
        picture = np.dstack(
            [self._picture(seen), self._ink.crop(self._pixels(seen), (height, width))]
        )
        picture = cv2.copyMakeBorder(
            picture, 0, -height % SIDE_STEP, 0, -width % SIDE_STEP, cv2.BORDER_REFLECT
        )
        planes = np.ascontiguousarray(picture.transpose(2, 0, 1)) * np.float32(1 / 255)
        field = self._model.run(planes[None], self._stain[None], self._hints[None])[0][0]
        if self._sigma:
            field = np.stack([cv2.GaussianBlur(plane, (0, 0), self._sigma) for plane in field])
        return field[:, *tile.within(seen)]

    def _picture(self, nodes: Box) -> np.ndarray:
        """The scan under these nodes at the network's scale. The last may overhang the scan."""
        box = self._pixels(nodes) & self._slide.box
        if self.spacing < PIXELS_A_NODE:
            return cv2.resize(self._slide.read(box), None, fx=PIXELS_A_NODE, fy=PIXELS_A_NODE)
        picture = self._slide.read(box, self.spacing / PIXELS_A_NODE)
        below, right = np.multiply(nodes.shape, PIXELS_A_NODE) - picture.shape[:2]
        return cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_REPLICATE)

    def _fade(self, cell: Box, tile: Box) -> np.ndarray:
        """Weights that add up to 1 where tiles overlap."""

        def ramp(start: int, length: int, first: int, total: int) -> np.ndarray:
            places = np.arange(start, start + length, dtype=np.float32) + 0.5 - first
            rising = 0.5 + places / (2 * _OVERLAP) if first else 1
            falling = 0.5 + (_STRIDE - places) / (2 * _OVERLAP) if first + _STRIDE < total else 1
            return np.clip(np.minimum(rising, falling) * np.ones_like(places), 0, 1)

        return np.outer(
            ramp(tile.y, tile.height, cell.y, self.nodes.height),
            ramp(tile.x, tile.width, cell.x, self.nodes.width),
        )

    def _shares(self, mask: Mask, nodes: Box) -> np.ndarray:
        return mask.crop(self._pixels(nodes), nodes.shape) * np.float32(1 / 255)

    def _near(self, nodes: Box) -> Box:
        return self._pixels(nodes).grown(math.ceil(self._reach.downsample))

    def _pixels(self, nodes: Box) -> Box:
        return Box(*(edge * self.spacing for edge in (nodes.x, nodes.y, nodes.width, nodes.height)))
