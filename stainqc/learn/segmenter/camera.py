"""What a scanner adds to every picture: tinted glass, shading, defocus, noise and JPEG."""

import math
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from ..chance import Chance, blurred
from ..pen_optics import mix_channels

_TO_YCC = ((0.299, 0.587, 0.114), (-0.1687, -0.3313, 0.5), (0.5, -0.4187, -0.0813))


def illumination(chance: Chance) -> Tensor:
    """The colour of bare glass at each pixel."""
    dim = chance.between(0, 1) ** 3 * 0.22 + chance.between(-0.01, 0.06).clamp_min(0)
    tint = chance.between(0, 1, 3) * (0.012 + chance.sometimes(0.25) * chance.between(0, 0.13))
    along, _ = chance.axes(chance.sometimes(0.5) * math.pi / 2)
    stripes = (along / chance.scale(12, 120)).remainder(1) * chance.sometimes(0.2)
    shading = (stripes + chance.noise(120, 300) * chance.sometimes(0.4)) * chance.scale(
        0.002, 0.025
    )
    return (-dim - tint - shading * chance.scale(0.7, 1.4, 3)).exp()


def recorded(chance: Chance, light: Tensor) -> Tensor:
    """Levels from 0 to 255."""
    light = blurred(light, 0.2 + chance.sometimes(0.25) * chance.between(0.1, 1.1), 3)
    noise = torch.lerp(
        torch.randn_like(light), torch.randn_like(light[:, :1]), chance.between(0, 1)
    )
    levels = (255 * light + noise * chance.scale(0.1, 4)).clamp(0, 255)
    return torch.lerp(levels, _jpeg(chance, levels), chance.sometimes(0.5)).clamp(0, 255).round()


def _jpeg(chance: Chance, levels: Tensor) -> Tensor:
    to_ycc, to_rgb, cosines, steps = _jpeg_tables(chance.device)
    luma, chroma = mix_channels(to_ycc[None], levels).split((1, 2), 1)
    steps = steps * chance.scale(0.08, 0.7)[..., None, None]

    def quantized(planes: Tensor, step: Tensor) -> Tensor:
        blocks = planes.unfold(2, 8, 8).unfold(3, 8, 8)
        spectrum = (cosines @ blocks @ cosines.T / step).round() * step
        return (cosines.T @ spectrum @ cosines).transpose(3, 4).reshape(planes.shape)

    chroma = quantized(functional.avg_pool2d(chroma, 2), 1.4 * steps)
    chroma = functional.interpolate(chroma, scale_factor=2.0, mode="bilinear")
    return mix_channels(to_rgb[None], torch.cat([quantized(luma, steps), chroma], 1))


@cache
def _jpeg_tables(device: torch.device) -> tuple[Tensor, ...]:
    to_ycc = torch.tensor(_TO_YCC)
    index = torch.arange(8.0)
    cosines = torch.cos((2 * index + 1) * index[:, None] * math.pi / 16) / 2
    cosines[0] /= math.sqrt(2)
    steps = 11 + 7.5 * (index + index[:, None])
    return tuple(table.to(device) for table in (to_ycc, to_ycc.inverse(), cosines, steps))
