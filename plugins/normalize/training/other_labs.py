"""Heavy colour augmentation, of the sorts that staining and scanners really cause."""

import torch
from torch import Tensor

from stainqc.colour import GLASS
from stainqc.learn import (
    Augmentation,
    AugmentationRanges,
    RandomDraws,
    mix_channels,
    natural_density,
)

_GLASS = float(GLASS[0]) / 255
# Any further, and blood could not be told from eosin.
_TURN_HUE = Augmentation(AugmentationRanges(hue=0.07))


def in_another_lab(pictures: Tensor) -> Tensor:
    """N × 3 × H × W from 0 to 1. The glass stays white, as a slide's own is divided out."""
    draws = RandomDraws(len(pictures), pictures.shape[3], pictures.device)
    density = natural_density(pictures, _GLASS)
    # Other dyes, in other amounts.
    mixing = torch.eye(3, device=pictures.device) + draws.between(-0.12, 0.12, 9).view(-1, 3, 3)
    density = mix_channels(mixing, density)
    # Other contrast, and stray light in the darkest parts.
    density = density * (density.mean(1, keepdim=True).abs() + 0.1) ** draws.between(-0.6, 0.2)
    density = density * draws.scale(0.22, 1.6)
    light = torch.lerp((-density).exp(), torch.ones_like(density), draws.between(0, 0.35) ** 2)
    grey = light.mean(1, keepdim=True)
    light = (grey + (light - grey) * draws.scale(0.6, 1.7)) * draws.between(0.99, 1.01, 3)
    return _TURN_HUE((_GLASS * light).clamp(0, 1))
