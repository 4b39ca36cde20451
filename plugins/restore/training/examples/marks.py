"""The thickness of pen marks at any zoom, and the imperfect masks that are found for them."""

import math

import torch
from torch import Tensor

from stainqc.learn import random_strokes

from .draws import Draws, blurred, resized


def thickness(draws: Draws, edges: tuple[float, float], covered: float) -> Tensor:
    """count × 2 × side × side, for a first mark and a second that few pictures have.

    `edges` is the range of the edges' sigma in pixels; the share `covered` is wholly under ink.
    """
    side, sigma = draws.side, draws.scale(*edges)
    width = (sigma * draws.scale(6, 55, 2)).clamp(8, 2 * side)
    across, along = _stroke_axes(draws, side, width)
    # A length of 0 makes a dot.
    length = side * draws.between(-0.15, 2, 2).clamp_min(0)
    past_end = (along.abs() - length).clamp_min(0)
    broad, fine = draws.bumps(side, 5, 2), draws.bumps(side, side // 5, 2)
    outward = torch.hypot(across, past_end) / (width / 2) + draws.between(0, 0.12, 2) * broad
    outward = outward * (1 - draws.sometimes(covered) * (1 - draws.between(0, 0.15)))
    inside = ((1 - outward) * width / 2 + 0.5).clamp(0, 1)

    streaks = sum(
        torch.sin(across / width * draws.scale(4, 50, 2) + draws.between(0, 7, 2) + broad)
        for _ in range(2)
    )
    pooled = draws.normal(0.35, 2) * outward.clamp_max(1) ** 3
    pooled += draws.between(0, 0.6, 2) * (2 * past_end / width).clamp_max(1)
    uneven = 0.25 * streaks + 0.3 * broad + draws.between(0, 0.35, 2) * fine + pooled
    # A dry pen skips.
    skipped = (fine + broad + 0.5 * streaks > draws.between(0.5, 12, 2)).float()
    layers = inside * (1 - skipped) * (draws.between(-0.3, 1.6).clamp_min(0) * uneven).exp()

    if edges[0] < 1:
        # Whole lines and rows of dots fit only in the widest views.
        drawn = random_strokes(draws, width[:, :1].clamp_max(side / 4))
        layers[:, :1] = torch.lerp(layers[:, :1], drawn, draws.sometimes(0.5))

    # The lens's wide cone gives an edge a long faint foot.
    layers = torch.lerp(
        blurred(layers, sigma), blurred(layers, 2.5 * sigma), draws.between(-0.3, 0.3).clamp_min(0)
    )
    layers = layers.clamp_min(0) ** draws.scale(0.85, 1.4)
    layers[:, 1:] *= draws.sometimes(0.3)
    amount = (draws.normal(0.45, 2) + 0.03).exp().clamp(0.2, 3.5)
    return layers * amount * draws.sometimes(0.97)


def grain(draws: Draws) -> Tensor:
    """The logarithm of the unevenness of pigment that has dried in grains."""
    side = draws.side
    sizes = [draws.bumps(side, side // size) * draws.between(0, 1) ** 2 for size in (2, 4, 10)]
    specks = (sizes[1] - 1).clamp_min(0) * draws.between(0, 2)
    return (torch.stack(sizes).sum(0) + specks) * draws.between(0.1, 0.6)


def found_mask(draws: Draws, total: Tensor) -> Tensor:
    """A mask too tight or too loose, which may miss parts of a mark or take in clean tissue."""
    side = total.shape[-1]
    coarse = resized(total, side // 4)
    noise = draws.bumps(side // 4, 7, 3)
    level = coarse.amax((2, 3), keepdim=True).clamp(0.3, 1.2) * draws.scale(0.05, 0.55)
    found = coarse > level * (0.3 * noise[:, :1]).exp()
    found &= noise[:, 1:2] < draws.between(0, 14)
    found |= noise[:, 2:] > draws.between(-0.5, 16)
    return resized(found.float(), side)


def _stroke_axes(draws: Draws, side: int, width: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's distance across and along a bent line that passes through the picture."""
    places = torch.arange(side, device=draws.device) - side / 2
    x = places + side * draws.between(-0.3, 0.3, 2)
    y = places[:, None] + side * draws.between(-0.3, 0.3, 2)
    angle = draws.between(0, 2 * math.pi, 2)
    across, along = x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin()
    bend = draws.normal(0.8, 2) * along**2 / side + width * draws.between(-0.3, 0.3, 2)
    return across + bend, along
