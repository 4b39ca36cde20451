"""Random numbers and smooth noise for a batch, made on its device."""

import functools

import torch
from torch import Tensor
from torch.nn import functional

from stainqc.learn import RandomDraws


class Draws(RandomDraws):
    def normal(self, spread: float, channels: int = 1) -> Tensor:
        return torch.empty(self.count, channels, 1, 1, device=self.device).normal_(0, spread)

    def bumps(self, side: int, features: int, channels: int = 1) -> Tensor:
        """Pictures of about unit spread, with this many bumps along a side."""
        coarse = torch.randn(self.count, channels, features, features, device=self.device)
        weights = _bells(side, features, self.device)
        return weights @ coarse @ weights.T


def blurred(pictures: Tensor, sigma: Tensor) -> Tensor:
    """Square pictures under a Gaussian whose width in pixels differs from picture to picture."""
    places = torch.arange(pictures.shape[-1], device=pictures.device)
    weights = functional.softmax(-0.5 * ((places[:, None] - places) / (sigma + 1e-2)) ** 2, -1)
    return weights @ pictures @ weights.mT


def resized(pictures: Tensor, side: int) -> Tensor:
    if side < pictures.shape[-1]:
        return functional.avg_pool2d(pictures, pictures.shape[-1] // side)
    if side > pictures.shape[-1]:
        return functional.interpolate(pictures, (side, side), mode="bilinear")
    return pictures


@functools.cache
def _bells(side: int, features: int, device: torch.device) -> Tensor:
    apart = torch.linspace(0, features - 1, side)[:, None] - torch.arange(features)
    return functional.normalize(torch.exp(-(apart**2))).to(device)
