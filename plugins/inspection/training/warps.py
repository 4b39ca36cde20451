"""Stretches and bends generated pictures."""

import torch
from torch import Tensor
from torch.nn import functional

from stainqc.learn import RandomDraws


def drawn_out(draws: RandomDraws, noise: Tensor, angle: Tensor, stretch: Tensor) -> Tensor:
    """The noise as streaks that run in one direction."""
    along, across = draws.axes(angle)
    return _sampled(noise, along / stretch, across)


def displaced(draws: RandomDraws, picture: Tensor, dx: Tensor, dy: Tensor) -> Tensor:
    x, y = draws.axes(torch.zeros_like(dx[..., :1, :1]))
    return _sampled(picture, x + dx, y + dy)


def _sampled(picture: Tensor, x: Tensor, y: Tensor) -> Tensor:
    grid = torch.stack([x[:, 0], y[:, 0]], 3) * (2 / picture.shape[3])
    return functional.grid_sample(picture, grid, padding_mode="reflection", align_corners=False)
