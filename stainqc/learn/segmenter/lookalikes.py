"""What is mistaken for pen or for tissue. Values are optical densities."""

import math

import torch
from torch import Tensor

from ..chance import Chance, blurred

_BLOOD = ((0.2, 1.5, 1.2), (0.3, 1.6, 1.4), (0.12, 1.1, 0.8), (0.45, 1.8, 1.5))
_DAB = ((0.5, 0.95, 1.35), (0.7, 1.1, 1.45), (0.35, 0.75, 1.2))
_DENSE_STAIN = ((1.0, 1.35, 0.45), (1.15, 1.3, 0.5), (0.8, 1.4, 0.55), (0.15, 1.2, 0.55))
_PIGMENTS = ((1.5, 1.6, 1.6), (1.0, 1.4, 1.8), (1.3, 1.6, 1.8))
_MARGIN_DYES = (
    (1.7, 0.6, 0.9),
    (1.6, 0.55, 1.3),
    (1.6, 0.75, 0.7),
    (1.9, 1.1, 0.3),
    (1.8, 1.3, 0.5),
    (1.8, 1.8, 1.8),
    (0.1, 0.35, 1.6),
    (0.1, 0.9, 1.6),
)


def with_deposits(chance: Chance, density: Tensor, tissue: Tensor) -> Tensor:
    """Blood, DAB, dense stain and pigment. All lie in the section, and so share its grain."""
    strength = density.mean(1, keepdim=True).clamp_min(0.01)
    local = blurred(strength, chance.between(2, 4), 6)
    texture = (strength / local).clamp(0, 2.5) * tissue
    for colours, share in ((_BLOOD + _DENSE_STAIN + _DAB, 0.3), (_BLOOD + _DAB, 0.08)):
        patches = chance.noise(12, 30, 70, 180) + 0.15 * chance.noise(3, 8) - chance.between(0, 1.7)
        patches = (patches * chance.scale(3, 40)).clamp(0, 1) * chance.sometimes(share)
        grain = (
            texture ** chance.between(0.4, 1.5)
            * (chance.noise(1, 2, 4) * chance.scale(0.05, 0.35)).exp()
        )
        deposit = chance.one_of(colours) * chance.scale(0.5, 1.5) * grain
        density = density * (1 - patches * tissue * chance.between(0.2, 1)) + patches * deposit
    specks = chance.noise(1, 2, 3.5) + 0.8 * chance.noise(15, 50) - chance.between(0.9, 2.6)
    return density + specks.clamp(0, 1.3) * tissue * chance.one_of(_PIGMENTS) * chance.sometimes(
        0.12
    )


def with_folds(chance: Chance, density: Tensor) -> Tensor:
    """Two or three layers of the same section, in a tapering band."""
    along, across = chance.axes(chance.between(0, math.pi))
    across = across - chance.between(-90, 90) + chance.noise(60, 150) * chance.between(0, 12)
    taper = (1 - (along / chance.scale(50, 400)) ** 2).clamp_min(0)
    half = chance.scale(1.5, 22) * taper * (1 + 0.25 * chance.noise(10, 40))
    band = (half - across.abs()).clamp(0, 1) * chance.sometimes(0.15)
    layers = torch.lerp(density, density.roll((2, 3), (2, 3)), 0.5)
    return density + band * layers * chance.between(0.8, 2.5)


def margin_dye(chance: Chance, depth: Tensor, tissue: Tensor, exact: Tensor) -> Tensor:
    """Granular colour along the edge of a section. `exact` is 1 where `depth` holds far from it."""
    width = chance.scale(1.5, 7) * (1 + 0.35 * chance.noise(5, 14))
    rim = (width - depth).clamp(0, 1) * (depth + 1).clamp(0, 1) * tissue
    stretch = ((chance.noise(40, 100, 250) + chance.between(-0.3, 1.5)) * 4).clamp(0, 1)
    grains = (1 + chance.noise(1, 1.7, 3) * chance.between(0.15, 0.9)).clamp_min(0)
    colour = chance.one_of(_MARGIN_DYES, 0.2) * chance.scale(0.5, 1.5) * chance.sometimes(0.33)
    # Seen close up it is broad, and lies in sharp clumps, some of them loose on the glass.
    broad = chance.scale(5, 35)
    inside = 1 - (depth - broad * chance.between(0, 0.8)).abs() / broad
    clumps = (inside + 0.35 * chance.noise(2, 3.5, 6) + 0.35 * chance.noise(8, 16) - 0.4).mul(5)
    clumps = clumps.clamp(0, 1) * (inside > 0) * (chance.noise(1.5, 3, 5) * 0.45).exp()
    return torch.lerp(rim * grains, clumps, chance.sometimes(0.55) * exact) * stretch * colour


def glass_marks(chance: Chance, tissue: Tensor) -> Tensor:
    """Coverslip edges, the rims of bubbles, and dust: all grey, and thin or small."""
    tilt = chance.between(-1, 1) * chance.scale(0.002, 0.5) * chance.sometimes(0.7)
    along, across = chance.axes(chance.sometimes(0.5) * math.pi / 2 + tilt)
    line = across - chance.between(-0.52, 0.52) * chance.side
    half = chance.scale(0.5, 3)
    edge = _band(line, half) + _band(line - chance.between(3, 14), half / 2) * chance.sometimes(0.3)
    edge = edge * chance.scale(0.2, 2.2) + (line > 0) * chance.between(-0.1, 0.14).clamp_min(0)

    # A dark straight line across a section is far more often a ruled stroke.
    edge = edge * ((tissue * (line.abs() < 4)).sum((2, 3), keepdim=True) < 300).maximum(half < 1.2)

    radius = chance.scale(8, 260)
    centre = chance.between(-1, 1, 2) * (60 + radius / 2)
    circle = torch.hypot(along - centre[:, :1], (across - centre[:, 1:]) * chance.scale(0.9, 1.1))
    circle = circle - radius
    half = torch.minimum(chance.scale(0.5, 7), radius / 6)
    ring = _band(circle, half) * chance.scale(0.25, 2) / half.clamp_min(2).div(2) ** 0.8
    ring = ring + (circle < 0) * chance.between(-0.1, 0.12).clamp_min(0)

    dust = (chance.noise(1.5, 2.5, 4) - chance.between(2.2, 3.2)).clamp(0, 0.4) * chance.scale(
        0.5, 5
    )
    drops = chance.noise(6, 12, 24) - chance.between(1.1, 2.2)
    drops = (1 - drops.abs() / chance.between(0.08, 0.3)).clamp_min(0) * chance.scale(0.08, 0.8)
    dust = dust + drops * chance.sometimes(0.2)
    marks = (
        edge * chance.sometimes(0.15) + ring * chance.sometimes(0.12) + dust * chance.sometimes(0.3)
    )
    return marks * chance.scale(0.93, 1.07, 3)


def _band(distance: Tensor, half: Tensor) -> Tensor:
    return (half + 0.5 - distance.abs()).clamp(0, 1)
