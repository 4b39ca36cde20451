"""Optical density of tensors."""

from torch import Tensor


def natural_density(light: Tensor, glass: Tensor | float = 1.0, darkest: float = 1 / 255) -> Tensor:
    """In natural logarithms, for light and glass from 0 to 1. `darkest` keeps black finite."""
    return -(light.clamp_min(darkest) / glass).log()
