"""How coarsely the network looks at a scan."""

import math

from stainqc import Box, Pixels, Slide, resize

# Each scale in µm a pixel, with the pixels that must be left along the longer side to reach it.
# Ink is out of focus, so even the coarsest follows its edges, and sees across a whole stroke.
_SCALES = ((2.0, 192), (4.0, 512), (8.0, 1024))
# Coarser than this, ink changes from one pixel to the next, and each needs a node of its own.
_THUMBNAIL_MPP = 11.0


def network_downsample(slide: Slide) -> float:
    """A power of two, which is 0.5 for thumbnails."""
    if slide.nominal_mpp > _THUMBNAIL_MPP:
        return 0.5
    halvings = (
        min(round(math.log2(mpp / slide.nominal_mpp)), int(math.log2(max(slide.box.shape) / side)))
        for mpp, side in _SCALES
    )
    return 2.0 ** max(0, *halvings)


def read_averaged(slide: Slide, box: Box, downsample: float) -> Pixels:
    """Averaged from a finer level, since JPEG leaves a stored one little of its colour detail."""
    height, width = (max(round(side / downsample), 1) for side in box.shape)
    return resize(slide.read(box, max(downsample / 2, 1)), (height, width))
