"""The normalization network of Tellez et al., layer for layer."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

_FILTERS = (3, 32, 64, 128, 256, 512)


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(0.2, inplace=True),
    )


class TellezUNet(nn.Module):
    """Colours from 0 to 1, in and out. The sides must be multiples of 32."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(_layer(fine, coarse, 2) for fine, coarse in pairwise(_FILTERS))
        self.up = nn.ModuleList(
            _layer(coarse + fine, fine) for coarse, fine in pairwise(_FILTERS[:0:-1])
        )
        self.last = nn.Conv2d(_FILTERS[1] + 3, 3, 3, padding=1)

    def forward(self, pictures: Tensor) -> Tensor:
        skips = [2 * pictures - 1]
        for layer in self.down:
            skips.append(layer(skips[-1]))
        features = skips.pop()
        for layer in (*self.up, self.last):
            enlarged = functional.interpolate(features, scale_factor=2.0)
            features = layer(torch.cat([enlarged, skips.pop().to(enlarged.dtype)], 1))
        return (features.float().tanh() + 1) / 2
