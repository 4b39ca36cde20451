"""What a scanner adds to every picture: tinted glass, shading, defocus, flare, noise and JPEG."""

import math

import torch
from torch import Tensor

from stainqc.learn import RandomDraws, blurred, jpeg_compressed


def illumination(draws: RandomDraws) -> Tensor:
    """The colour of bare glass at each pixel."""
    dim = draws.between(0, 1) ** 3 * 0.22 + draws.between(-0.01, 0.06).clamp_min(0)
    tint = draws.between(0, 1, 3) * (0.012 + draws.sometimes(0.25) * draws.between(0, 0.13))
    along, _ = draws.axes(draws.sometimes(0.5) * math.pi / 2)
    stripes = (along / draws.scale(12, 120)).remainder(1) * draws.sometimes(0.2)
    shading = (stripes + draws.noise(120, 300) * draws.sometimes(0.4)) * draws.scale(0.002, 0.025)
    shading = shading + stripes * draws.between(0, 0.25) * draws.sometimes(0.25)
    return (-dim - tint - shading * draws.scale(0.7, 1.4, 3)).exp()


def recorded(draws: RandomDraws, light: Tensor) -> Tensor:
    """Levels from 0 to 255."""
    light = blurred(light, 0.2 + draws.sometimes(0.25) * draws.between(0.1, 1.1), 3)
    flare = draws.scale(0.01, 0.09) * draws.scale(0.7, 1.4, 3) * draws.sometimes(0.3)
    light = light + flare * (1 - light)
    noise = torch.lerp(torch.randn_like(light), torch.randn_like(light[:, :1]), draws.between(0, 1))
    light = (light + noise * draws.scale(0.1, 4) / 255).clamp(0, 1)
    return (255 * jpeg_compressed(draws, light, 0.5)).clamp(0, 255).round()
