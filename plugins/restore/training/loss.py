"""How far a restored picture is from its clean twin."""

import torch
from torch import Tensor
from torch.nn import functional

from .draws import blurred, resized
from .examples import Examples

_PATCH = 8


def restored(field: Tensor, batch: Examples) -> Tensor:
    """What the correction does with a field, in a form that has a gradient."""
    smooth = blurred(field, batch.hints[:, 6, None, None, None])
    red, green, blue, offset = (
        resized(smooth, batch.scanned.shape[-1]).unflatten(1, (3, 4)).unbind(2)
    )
    r, g, b = batch.scanned.split(1, 1)
    return offset + red * r + green * g + blue * b


def loss(result: Tensor, batch: Examples) -> Tensor:
    """Pixels, then the casts and blotches that show at a lower zoom, then dullness."""
    # Overshooting a white that the scanner clipped is no error.
    result = torch.where(batch.clean >= 1, result.clamp_max(1), result)
    error = (result - batch.clean) * batch.weight
    casts = functional.avg_pool2d(error, _PATCH)
    dullness = (_contrast(result) - _contrast(batch.clean)).abs()
    dullness = dullness * functional.avg_pool2d(batch.weight, _PATCH)
    return _visible(error) + _visible(casts) + 0.5 * dullness.mean()


def _visible(error: Tensor) -> Tensor:
    """The eye, and ΔE, are harder on a wrong hue than on a wrong brightness."""
    return error.abs().mean() + 0.7 * (error - error.roll(1, 1)).abs().mean()


def _contrast(pictures: Tensor) -> Tensor:
    mean, square = (functional.avg_pool2d(power, _PATCH) for power in (pictures, pictures**2))
    return ((square - mean**2).clamp_min(0) + 1e-5).sqrt()
