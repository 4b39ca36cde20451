"""How far a restored picture is from its clean twin."""

import torch
from torch import Tensor
from torch.nn import functional

from ...layout import SIGMA_HINT
from ..examples.batch import Examples
from ..examples.draws import blurred
from .opponents import opponents

_PATCH = 8
# An error in colour counts this much of one in lightness. To forgive more on strong colours, as
# ΔE00 does, would teach the network to make blood and eosin dull whenever it is unsure.
_COLOUR_WEIGHT = 0.6
# Pixels, the casts and blotches that show at a lower zoom, and dullness.
_WEIGHTS = 2.5, 2.2, 2.0


def restored(field: Tensor, batch: Examples) -> Tensor:
    """What the correction does with a field, in a form that has a gradient."""
    smooth = blurred(field, batch.hints[:, SIGMA_HINT, None, None, None])
    red, green, blue, offset = batch.scored.of_smooth(smooth).unflatten(1, (3, 4)).unbind(2)
    r, g, b = batch.scanned.split(1, 1)
    return offset.addcmul(red, r).addcmul(green, g).addcmul(blue, b)


def loss(result: Tensor, clean: Tensor, weight: Tensor) -> Tensor:
    # Overshooting a white that the scanner clipped is no error.
    result = opponents(torch.where(clean >= 1, result.clamp_max(1), result))
    clean = opponents(clean)
    lightness, colour = ((result - clean) * weight).split([1, 2], 1)
    error = torch.cat([lightness, _COLOUR_WEIGHT * colour], 1)
    # Squared within a patch, or the thin walls of fat would cost less erased than kept.
    pixels = _length(_pooled(error.square()))
    casts = _length(_pooled(error).square())
    dullness = _length((_contrast(result) - _contrast(clean)).square()) * _pooled(weight)
    errors = zip(_WEIGHTS, (pixels, casts, dullness), strict=True)
    return torch.stack([share * one.mean() for share, one in errors]).sum()


def _contrast(pictures: Tensor) -> Tensor:
    return ((_pooled(pictures.square()) - _pooled(pictures).square()).clamp_min(0) + 1e-5).sqrt()


def _length(squares: Tensor) -> Tensor:
    return (squares.sum(1, keepdim=True) + 1e-6).sqrt()


def _pooled(pictures: Tensor) -> Tensor:
    return functional.avg_pool2d(pictures, _PATCH)
