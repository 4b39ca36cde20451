"""Real strokes, lifted off the bare glass of inked slides, with their rims, streaks and gaps."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stainqc import Box, Pixels
from stainqc.learn import lift_strokes

from .draws import Draws, blurred
from .views import View

_SIDE = 96
_LEAST_COVER = 0.08


def stroke_patches(overview: Pixels) -> list[np.ndarray]:
    """Squares of thickness, where 1 is the pen's usual stroke."""
    thickness = lift_strokes(overview)
    whole = Box(0, 0, *thickness.shape[::-1])
    squares = (Box(cell.x, cell.y, _SIDE, _SIDE) for cell in whole.tiles(_SIDE // 2))
    patches = (thickness[square.within(whole)] for square in squares if square & whole == square)
    return [patch.copy() for patch in patches if (patch > 0.3).mean() > _LEAST_COVER]


class RealStrokes:
    def __init__(self, patches: Sequence[np.ndarray], device: torch.device) -> None:
        self._patches = torch.tensor(np.array(patches, np.float32), device=device)

    def swapped_in(self, draws: Draws, layers: Tensor, view: View) -> Tensor:
        """`layers`, with a real stroke as the first mark of some pictures."""
        if not len(self._patches):
            return layers
        chosen = torch.randint(len(self._patches), (draws.count,), device=draws.device)
        real = self._patches[chosen, None]
        if view.thumbnail:
            for axis in (-1, -2):
                real = torch.cat([real, real.flip(axis)] * 2, axis).narrow(axis, 0, draws.side)
        else:
            real = functional.interpolate(real, draws.side, mode="bilinear")
            # Enlarged, a patch's noise would be sharper than ink is.
            real = blurred(real, draws.scale(1.5, 3) * view.edges[0])
        real = torch.lerp(real, real.mT, draws.sometimes(0.5))
        real = torch.lerp(real, real.flip(-1), draws.sometimes(0.5))
        real = real ** draws.scale(0.9, 1.4) * draws.scale(0.6, 2.2)
        swapped = draws.sometimes(0.12 if view.close else 0.65 if view.thumbnail else 0.45)
        return torch.cat([torch.lerp(layers[:, :1], real, swapped), layers[:, 1:]], 1)
