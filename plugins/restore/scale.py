"""How coarsely the network looks at a scan."""

import math

from stainqc import Slide

# Ink is out of focus, so nothing about it is finer than this.
_NETWORK_MPP = 4.0
# A small field is shrunk no further than this many pixels along its longer side.
_LEAST_SIDE = 192


def network_downsample(slide: Slide) -> float:
    """A power of two. It is 0.5 for thumbnails, where ink changes from one pixel to the next."""
    by_scale = round(math.log2(_NETWORK_MPP / slide.nominal_mpp))
    by_size = max(math.floor(math.log2(max(slide.box.shape) / _LEAST_SIDE)), 0)
    return 2.0 ** max(min(by_scale, by_size), -1)
