"""Changes of shape. Pictures are N × 3 × H × W, and amounts N × 1 × 1 × 1."""

import math

import torch
from torch import Tensor
from torch.nn import functional

# A Gaussian is cut off at this many sigmas, as in SciPy.
_REACH = 4


def turn(pictures: Tensor, across: Tensor, down: Tensor, diagonal: Tensor) -> Tensor:
    """Three mirrors give all eight turns of a square, and two the four that fit an oblong."""
    pictures = torch.where(across, pictures.flip(3), pictures)
    pictures = torch.where(down, pictures.flip(2), pictures)
    if pictures.shape[2] != pictures.shape[3]:
        return pictures
    return torch.where(diagonal, pictures.mT, pictures)


def elastic_field(noise: Tensor, alpha: Tensor, sigma: Tensor) -> Tensor:
    """Simard's displacements in pixels, from N × 2 × H × W of uniform noise in −1..1."""
    height, width = noise.shape[2:]
    down = torch.fft.fftfreq(height, device=noise.device)[:, None]
    across = torch.fft.rfftfreq(width, device=noise.device)
    gaussian = torch.exp(-2 * (math.pi * sigma) ** 2 * (down**2 + across**2))
    return alpha * torch.fft.irfft2(torch.fft.rfft2(noise) * gaussian, s=(height, width))


def warp(pictures: Tensor, scale: Tensor, displacement: Tensor) -> Tensor:
    """Magnifies about the centre and displaces, in one resampling. The edges are mirrored."""
    height, width = pictures.shape[2:]
    sides = []
    for axis, side, shape in ((0, width, (1, -1)), (1, height, (-1, 1))):
        centred = (torch.arange(side, device=pictures.device) - (side - 1) / 2).view(shape)
        sides.append((centred / scale[:, 0] + displacement[:, axis]) * (2 / side))
    return functional.grid_sample(
        pictures, torch.stack(sides, dim=3), padding_mode="reflection", align_corners=False
    )


def blur(pictures: Tensor, sigma: Tensor, largest_sigma: float) -> Tensor:
    radius = round(_REACH * largest_sigma)
    if not radius:
        return pictures
    taps = torch.arange(-radius, radius + 1, device=pictures.device)
    weights = torch.softmax(-0.5 * (taps / sigma.view(-1, 1).clamp_min(1e-3)) ** 2, dim=1)
    weights = weights.repeat_interleave(3, dim=0)[:, None, None, :]
    planes = functional.pad(pictures, [radius] * 4, mode="replicate").flatten(0, 1)[None]
    for kernel in (weights, weights.mT):
        planes = functional.conv2d(planes, kernel, groups=len(kernel))
    return planes.reshape(pictures.shape)
