"""What a scanner adds to every picture: tinted glass, shading, defocus, flare, noise and JPEG."""

import math

import torch
from torch import Tensor

from stainqc.learn import Chance, blurred, jpeg_compressed


def illumination(chance: Chance) -> Tensor:
    """The colour of bare glass at each pixel."""
    dim = chance.between(0, 1) ** 3 * 0.22 + chance.between(-0.01, 0.06).clamp_min(0)
    tint = chance.between(0, 1, 3) * (0.012 + chance.sometimes(0.25) * chance.between(0, 0.13))
    along, _ = chance.axes(chance.sometimes(0.5) * math.pi / 2)
    stripes = (along / chance.scale(12, 120)).remainder(1) * chance.sometimes(0.2)
    shading = (stripes + chance.noise(120, 300) * chance.sometimes(0.4)) * chance.scale(
        0.002, 0.025
    )
    shading = shading + stripes * chance.between(0, 0.25) * chance.sometimes(0.25)
    return (-dim - tint - shading * chance.scale(0.7, 1.4, 3)).exp()


def recorded(chance: Chance, light: Tensor) -> Tensor:
    """Levels from 0 to 255."""
    light = blurred(light, 0.2 + chance.sometimes(0.25) * chance.between(0.1, 1.1), 3)
    flare = chance.scale(0.01, 0.09) * chance.scale(0.7, 1.4, 3) * chance.sometimes(0.3)
    light = light + flare * (1 - light)
    noise = torch.lerp(
        torch.randn_like(light), torch.randn_like(light[:, :1]), chance.between(0, 1)
    )
    light = (light + noise * chance.scale(0.1, 4) / 255).clamp(0, 1)
    return (255 * jpeg_compressed(chance, light, 0.5)).clamp(0, 255).round()
