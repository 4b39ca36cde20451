"""Ink of a chosen category, laid on clean patches and fields."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from stainqc.learn import lay_ink
from stainqc.testing import PENS

from .places import OTHER_INK

# The pen, and the range of thickness at the middle of a stroke. Black is opaque from about 4.
_STROKES = {
    "black": ("black", 0.5, 1.6),
    "blue": ("blue", 0.5, 1.6),
    "green": ("green", 0.5, 1.6),
    "opaque": ("black", 5.0, 8.0),
    OTHER_INK: ("red", 0.5, 1.6),
}
_PEN_SPREAD = 0.2
_STREAKS = 0.2
_NOISE = 1 / 255


def half_planes(count: int, side: int, device: torch.device) -> Tensor:
    """Cover, from 0 to 1, of patches inside a stroke or across its edge. About half are inside."""
    angle, reach, fade = torch.rand(3, count, 1, 1, 1, device=device)
    axis = torch.linspace(-0.5, 0.5, side, device=device)
    along = (2 * math.pi * angle).cos() * axis + (2 * math.pi * angle).sin() * axis[:, None]
    return torch.sigmoid((along + 2 * reach - 0.1) / (0.03 + 0.25 * fade))


def inked(clean: Tensor, cover: Tensor, categories: Sequence[str]) -> Tensor:
    """Pictures from 0 to 1 under ink."""
    strokes = [_STROKES[category] for category in categories]
    table = [(*PENS[pen], low, high) for pen, low, high in strokes]
    pens, low, high = sent(torch.tensor(table), clean.device).split([3, 1, 1], 1)
    # Black stays nearly neutral; a coloured pen varies in hue.
    spread = _PEN_SPREAD * (0.25 + 1.5 * (pens.amax(1, True) - pens.amin(1, True)))
    pens = pens ** (1 + spread * (2 * torch.rand_like(pens) - 1))
    thickness = torch.lerp(low, high, torch.rand_like(low))[..., None, None]
    noise = 2 * torch.rand(len(clean), 1, 3, 3, device=clean.device) - 1
    streaks = 1 + _STREAKS * functional.interpolate(noise, clean.shape[2:], mode="bicubic")
    return lay_ink(clean, cover * thickness * streaks, pens)


def sent(values: Tensor, device: torch.device) -> Tensor:
    """From pinned memory, so that the CPU need not wait for the GPU's queue."""
    return values.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else values


def scanned(pictures: Tensor) -> Tensor:
    """With a sensor's noise and 8 bits, which hide whatever dense ink lets through."""
    return ((pictures + _NOISE * torch.randn_like(pictures)).clamp(0, 1) * 255).round() / 255
