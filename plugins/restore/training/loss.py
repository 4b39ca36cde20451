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
    # Squared within a patch, or the thin walls of fat would cost less erased than kept.
    patches = (functional.avg_pool2d(_with_hues(error) ** 2, _PATCH) + 1e-6).sqrt()
    return 1.5 * patches.mean() + 1.7 * _with_hues(casts).abs().mean() + 0.8 * dullness.mean()


def _with_hues(pictures: Tensor) -> Tensor:
    """The channels and their differences, since the eye is harder on hue than on brightness."""
    return torch.cat([pictures, pictures - pictures.roll(1, 1)], 1)


def _contrast(pictures: Tensor) -> Tensor:
    pictures = _with_hues(pictures)
    mean, square = (functional.avg_pool2d(power, _PATCH) for power in (pictures, pictures**2))
    return ((square - mean**2).clamp_min(0) + 1e-5).sqrt()
