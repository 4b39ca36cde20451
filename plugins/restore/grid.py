"""The grid of nodes that each get a colour matrix, and the scale at which the network looks."""

import math

import cv2
import numpy as np

from stainqc import Box, Mask, Pixels, Slide, resize

from .layout import PIXELS_A_NODE

# Each scale in µm a pixel, with the pixels that must be left along the longer side to reach it.
# Ink is out of focus, so even the coarsest follows its edges, and sees across a whole stroke.
_SCALES = ((2.0, 192), (4.0, 512), (8.0, 1024))
# Coarser than this, no cell shows, and ink changes from one pixel to the next.
_THUMBNAIL_MPP = 11.0

NO_CHANGE = np.eye(3, 4, dtype=np.float32).reshape(12, 1, 1)
"""Matrices are 12 × height × width: a 3 × 4 matrix, row by row, for each node."""


class Grid:
    """Each node covers `spacing` × `spacing` of the slide's pixels."""

    def __init__(self, slide: Slide) -> None:
        self.slide, self.downsample = slide, network_downsample(slide)
        self.spacing = PIXELS_A_NODE * self.downsample
        self.node_um = self.spacing * slide.nominal_mpp
        self.is_thumbnail = slide.nominal_mpp > _THUMBNAIL_MPP
        height, width = (math.ceil(side / self.spacing) for side in slide.box.shape)
        self.nodes = Box(0, 0, width, height)

    def pixels(self, nodes: Box) -> Box:
        return Box(*(edge * self.spacing for edge in (nodes.x, nodes.y, nodes.width, nodes.height)))

    def fractions(self, mask: Mask, nodes: Box) -> np.ndarray:
        """The mask at each node, from 0 to 1."""
        return mask.crop(self.pixels(nodes), nodes.shape) * np.float32(1 / 255)

    def picture(self, nodes: Box) -> Pixels:
        """The scan under these nodes at the network's scale. The last may overhang the scan."""
        box = self.pixels(nodes) & self.slide.box
        picture = read_averaged(self.slide, box, self.downsample)
        below, right = np.multiply(nodes.shape, PIXELS_A_NODE) - picture.shape[:2]
        return cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_REPLICATE)


def network_downsample(slide: Slide) -> int:
    """A power of two."""
    halvings = (
        min(round(math.log2(mpp / slide.nominal_mpp)), int(math.log2(max(slide.box.shape) / side)))
        for mpp, side in _SCALES
    )
    return 1 << max(0, *halvings)


def read_averaged(slide: Slide, box: Box, downsample: float) -> Pixels:
    """Averaged from a finer level, since JPEG leaves a stored one little of its colour detail."""
    height, width = (max(round(side / downsample), 1) for side in box.shape)
    return resize(slide.read(box, max(downsample / 2, 1)), (height, width))


def node_colours(picture: Pixels) -> np.ndarray:
    """3 × height × width from 0 to 1, from a picture at the network's scale."""
    shape = len(picture) // PIXELS_A_NODE, picture.shape[1] // PIXELS_A_NODE
    return np.stack(cv2.split(resize(picture, shape))) * np.float32(1 / 255)
