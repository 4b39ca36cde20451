"""Colours along the axes of CIELAB."""

import torch
from torch import Tensor


def opponents(rgb: Tensor) -> Tensor:
    """L*, a* and b* in hundreds, by their slopes at the pink of eosin. RGB is the second axis."""
    r, g, b = rgb.split(1, 1)
    red, blue = r - g, b - g
    return torch.cat(
        [0.95 * g + 0.27 * red + 0.07 * blue, 0.93 * red + 0.47 * blue, 0.41 * red - 1.38 * blue], 1
    )
