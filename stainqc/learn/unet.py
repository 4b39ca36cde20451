"""A small U-Net that takes pictures of any size and exports to ONNX."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional


class UNet(nn.Module):
    """Logits at the input's size, or `stride` times smaller.

    `widths` are the channels at each level, and each level halves the sides. Below the first,
    a level has `depth` convolutions on the way down. Every level has one on the way up, where
    the levels are added, not joined: that halves the cost on a CPU.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        widths: Sequence[int] = (16, 32, 48, 64),
        *,
        depth: int = 2,
        stride: int = 1,
    ) -> None:
        super().__init__()
        self.stride = stride
        self.stem = _convolution(inputs, widths[0], stride)
        self.down = nn.ModuleList(
            nn.Sequential(
                _convolution(fine, coarse, 2),
                *(_convolution(coarse, coarse) for _ in range(depth - 1)),
            )
            for fine, coarse in pairwise(widths)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(_convolution(width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], outputs, 1)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.head(self.decode(self.encode(pictures)))

    def encode(self, pictures: torch.Tensor) -> list[torch.Tensor]:
        """The features of each level, finest first. A caller may add context to the last."""
        levels = [self.stem(pictures)]
        for down in self.down:
            levels.append(down(levels[-1]))
        return levels

    def decode(self, levels: Sequence[torch.Tensor]) -> torch.Tensor:
        """Features at the finest level."""
        features = levels[-1]
        for index in reversed(range(len(self.up))):
            skip = levels[index]
            wide = functional.interpolate(self.narrow[index](features), size=skip.shape[2:])
            features = self.up[index](skip + wide)
        return features


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, max(3, 2 * stride - 1), stride, max(1, stride - 1), bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
