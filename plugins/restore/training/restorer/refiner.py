"""Looks at the picture as the first field restores it, and evens out what still differs.

A faint band is hard to foresee under the ink, and easy to see beside the clean tissue.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...layout import PIXELS_A_NODE
from .opponents import opponents
from .unet import UNet, enlarged

_WIDTHS = (48, 64, 96, 112)
# It compares the colours of squares of this many nodes a side.
_NODES = 4
_STATISTICS = 9
# Keeps noise on bare glass from passing for a direction of colour.
_LEAST_VARIANCE = 2e-4


class Refiner(UNet):
    def __init__(self, first_width: int) -> None:
        super().__init__(_WIDTHS, light=2)
        width = _WIDTHS[0]
        self.inherited = nn.Conv2d(first_width, width, 2, 2)
        self.compared = nn.Sequential(
            nn.Conv2d(2 * _STATISTICS + 7, 2 * width, 1), nn.ReLU(), nn.Conv2d(2 * width, width, 1)
        )
        self.head = nn.Conv2d(width, 12, 1)
        for weights in self.head.parameters():
            nn.init.zeros_(weights)

    def forward(
        self, restored: Tensor, trust: Tensor, features: Tensor, stain: Tensor, condition: Tensor
    ) -> Tensor:
        """A change to the restored colours: a 3 × 4 matrix for each node, less the identity.

        `restored` is batch × RGB × a node's pixels × nodes, and `stain` is batch × RGB × samples.
        Both are less the glass's colour. `trust` is how much of each node is restored tissue.
        """
        colours = opponents(restored)
        node_colours = colours.mean(2)
        seen = _statistics(_pooled(node_colours), _pooled(_products(colours).mean(2)))
        samples = opponents(stain)
        usual = _statistics(samples.mean(2), _products(samples).mean(2))[..., None, None]
        extremes = functional.max_pool2d(torch.cat([node_colours, -node_colours], 1), _NODES)
        compared = torch.cat([seen, seen - usual, 4 * extremes, _pooled(trust)], 1)
        features = self.through_unet(self.compared(compared) + self.inherited(features), condition)
        mixing, shift = (0.3 * self.head(features).contiguous()).split([9, 3], 1)
        mixing = mixing.reshape(-1, 3, 3, mixing.shape[2], mixing.shape[3])
        # Mixing turns colours about their local mean, so that it leaves casts to the shift.
        shift = 0.2 * shift - (mixing * _pooled(restored.mean(2))[:, None]).sum(2)
        change = torch.cat([mixing, shift[:, :, None]], 2).flatten(1, 2)
        return enlarged(change, float(_NODES)) * trust


def node_pixels(picture: Tensor) -> Tensor:
    """batch × channels × a node's pixels × nodes."""
    folded = functional.pixel_unshuffle(picture, PIXELS_A_NODE)
    return folded.reshape(-1, 3, PIXELS_A_NODE**2, folded.shape[2], folded.shape[3])


def _products(colours: Tensor) -> Tensor:
    return torch.cat([colours * colours, colours * colours.roll(-1, 1)], 1)


def _statistics(mean: Tensor, products: Tensor) -> Tensor:
    """The mean, the spread along each axis, and the correlation of each pair of axes."""
    variance, covariance = (products - _products(mean)).chunk(2, 1)
    spread = (variance.clamp_min(0) + _LEAST_VARIANCE).sqrt()
    return torch.cat([5 * mean, (15 * spread).log(), covariance / (spread * spread.roll(-1, 1))], 1)


def _pooled(nodes: Tensor) -> Tensor:
    return functional.avg_pool2d(nodes, _NODES)
