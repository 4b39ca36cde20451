"""Random values for a batch of generated pictures, drawn on its device."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class RandomDraws:
    """Every draw broadcasts against `count` × channels × `side` × `side`."""

    count: int
    side: int
    device: torch.device

    def between(self, low: float, high: float, channels: int = 1) -> Tensor:
        return torch.empty(self.count, channels, 1, 1, device=self.device).uniform_(low, high)

    def scale(self, low: float, high: float, channels: int = 1) -> Tensor:
        """As likely to double as to halve."""
        return self.between(math.log(low), math.log(high), channels).exp()

    def sometimes(self, share: float, channels: int = 1) -> Tensor:
        """1 for this share of the pictures, and 0 for the rest."""
        return (self.between(0, 1, channels) < share).float()

    def one_of(self, colours: Sequence[tuple[float, float, float]], spread: float = 0.15) -> Tensor:
        table = _table(tuple(colours), self.device)
        chosen = table[torch.randint(len(colours), (self.count,), device=self.device)]
        return chosen[..., None, None] * self.scale(1 - spread, 1 + spread, 3)

    def noise(self, *sizes: float) -> Tensor:
        """Smooth noise of about unit spread. Each picture's features have one of these sizes."""
        part = -(-self.count // len(sizes))
        fields = []
        for size in sizes:
            cells = math.ceil(self.side / size) + 1
            coarse = torch.randn(part, 1, cells, cells, device=self.device)
            enlarge = _enlarging(cells, self.side, self.device)
            fields.append(enlarge @ coarse @ enlarge.T)
        order = torch.rand(part * len(sizes), device=self.device).argsort()
        return torch.cat(fields)[order[: self.count]]

    def axes(self, angle: Tensor) -> tuple[Tensor, Tensor]:
        """Each pixel's place from the centre, along and across a direction."""
        x = torch.arange(self.side, device=self.device) - (self.side - 1) / 2
        y = x[:, None]
        return x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin()


def blurred(pictures: Tensor, sigma: Tensor, radius: int = 4) -> Tensor:
    """Gaussian blur, with a `sigma` for each picture."""
    count, channels, height, width = pictures.shape
    taps = torch.arange(-radius, radius + 1, device=pictures.device)
    kernel = (-0.5 * (taps / sigma.view(count, 1)) ** 2).softmax(1).repeat_interleave(channels, 0)
    planes = functional.pad(pictures.reshape(1, -1, height, width), (radius,) * 4, "replicate")
    for line in (kernel[:, None, None, :], kernel[:, None, :, None]):
        planes = functional.conv2d(planes, line, groups=count * channels)
    return planes.view_as(pictures)


@cache
def _enlarging(cells: int, side: int, device: torch.device) -> Tensor:
    """Bicubic interpolation along one axis as a matrix, which a CPU applies far faster."""
    identity = torch.eye(cells, device=device)[None, None]
    return functional.interpolate(identity, (side, cells), mode="bicubic")[0, 0]


@cache
def _table(rows: tuple[tuple[float, ...], ...], device: torch.device) -> Tensor:
    return torch.tensor(rows, device=device)
