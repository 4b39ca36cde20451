"""Changes of colour. Pictures are N × 3 × H × W in 0..1, and amounts N × 1 × 1 × 1."""

import functools

import torch
from torch import Tensor

from ..density import natural_density

# Ruifrok and Johnston's optical densities: one row each for haematoxylin, eosin and DAB.
_DYES = ((0.65, 0.70, 0.29), (0.07, 0.99, 0.11), (0.27, 0.57, 0.78))
_LUMA = (0.299, 0.587, 0.114)
# Black has no optical density; half an 8-bit level stands in for it.
_DARKEST = 0.5 / 255
_TINY = 1e-7


def shift_hsv(pictures: Tensor, hue: Tensor, saturation: Tensor, value: Tensor) -> Tensor:
    old_hue, old_saturation, old_value = _to_hsv(pictures)
    # The gain fades near full saturation, and grey glass, which has no hue, stays grey.
    gain = 1 + saturation * torch.where(saturation < 0, 1, 1 - old_saturation)
    new_value = old_value + value * torch.where(value < 0, old_value, 1 - old_value)
    return _from_hsv(old_hue + hue, old_saturation * gain, new_value)


def shift_dyes(pictures: Tensor, gains: Tensor, offsets: Tensor) -> Tensor:
    """Scales and offsets the amount of each dye. `gains` and `offsets` are N × 3."""
    dyes, unmixing = _dye_matrices(pictures.device)
    mixing = (unmixing * gains[:, None, :]) @ dyes
    density = natural_density(pictures, darkest=_DARKEST).flatten(2)
    density = torch.baddbmm((offsets @ dyes)[:, :, None], mixing.mT, density)
    return (-density).exp().clamp(0, 1).reshape(pictures.shape)


def brighten(pictures: Tensor, ratio: Tensor) -> Tensor:
    """Haeberli and Voorhies: moves away from black."""
    return (pictures * ratio).clamp(0, 1)


def stretch_contrast(pictures: Tensor, ratio: Tensor) -> Tensor:
    """Haeberli and Voorhies: moves away from the picture's mean grey."""
    means = pictures.mean((2, 3), keepdim=True).split(1, dim=1)
    grey = sum(weight * mean for weight, mean in zip(_LUMA, means, strict=True))
    return (grey + (pictures - grey) * ratio).clamp(0, 1)


@functools.cache
def _dye_matrices(device: torch.device) -> tuple[Tensor, Tensor]:
    dyes = torch.nn.functional.normalize(torch.tensor(_DYES), dim=1)
    return dyes.to(device), dyes.inverse().to(device)


def _to_hsv(pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    red, green, blue = pictures.split(1, dim=1)
    value = pictures.amax(1, keepdim=True)
    chroma = value - pictures.amin(1, keepdim=True)
    sixths = torch.where(
        value == red,
        green - blue,
        torch.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma),
    )
    return sixths / (6 * chroma).clamp_min(_TINY), chroma / value.clamp_min(_TINY), value


def _from_hsv(hue: Tensor, saturation: Tensor, value: Tensor) -> Tensor:
    channels = torch.arange(5, 0, -2, device=hue.device).view(1, 3, 1, 1)
    sixths = (channels + 6 * hue) % 6
    return value * (1 - saturation * torch.minimum(sixths, 4 - sixths).clamp(0, 1))
