"""What is mistaken for pen or for tissue. Values are optical densities."""

import math

import torch
from torch import Tensor

from stainqc.learn import RandomDraws, blurred

from .warps import drawn_out

_BLOOD = ((0.2, 1.5, 1.2), (0.3, 1.6, 1.4), (0.12, 1.1, 0.8), (0.45, 1.8, 1.5), (0.25, 1, 1.1))
_DAB = ((0.5, 0.95, 1.35), (0.7, 1.1, 1.45), (0.35, 0.75, 1.2))
_DENSE_STAIN = ((1.0, 1.35, 0.45), (1.15, 1.3, 0.5), (0.8, 1.4, 0.55), (0.15, 1.2, 0.55))
_PIGMENTS = ((1.5, 1.6, 1.6), (1.0, 1.4, 1.8), (1.3, 1.6, 1.8))
_MARGIN_DYES = (
    (1.7, 0.6, 0.9),
    (1.6, 0.55, 1.3),
    (1.6, 0.75, 0.7),
    (2.2, 0.45, 0.8),
    (2.0, 1.4, 0.9),
    (1.9, 1.1, 0.3),
    (1.8, 1.3, 0.5),
    (1.8, 1.8, 1.8),
    (0.1, 0.35, 1.6),
    (0.1, 0.9, 1.6),
)


def thickening(draws: RandomDraws) -> Tensor:
    """The extra layers where a section is cut thick or crushed, and so is nearly black."""
    patches = draws.noise(60, 120, 250) + 0.1 * draws.noise(5, 12) + draws.between(-0.8, 1.5)
    patches = (patches * draws.scale(0.7, 12)).clamp(0, 1)
    return patches * draws.between(0.7, 3) * draws.sometimes(0.1)


def with_deposits(draws: RandomDraws, density: Tensor, tissue: Tensor) -> Tensor:
    """Blood, DAB, dense stain and pigment. All lie in the section, and so share its grain."""
    texture = _texture(draws, density) * tissue
    for colours, share in ((_BLOOD + _DENSE_STAIN + _DAB, 0.3), (_BLOOD + _DAB, 0.15)):
        patches = draws.noise(12, 30, 70, 180) + 0.15 * draws.noise(3, 8) - draws.between(0, 1.7)
        patches = (patches * draws.scale(3, 40)).clamp(0, 1) * draws.sometimes(share)
        grain = (
            texture ** draws.between(0.4, 1.5)
            * (draws.noise(1, 2, 4) * draws.scale(0.05, 0.35)).exp()
        )
        deposit = draws.one_of(colours) * draws.scale(0.5, 1.5) * grain
        density = density * (1 - patches * tissue * draws.between(0.2, 1)) + patches * deposit
    colour = torch.lerp(draws.one_of(_PIGMENTS), draws.one_of(_MARGIN_DYES), draws.sometimes(0.35))
    specks = draws.noise(1, 2, 3.5, 6) + 0.8 * draws.noise(15, 50) - draws.between(0.9, 2.6)
    return density + specks.clamp(0, 1.3) * tissue * colour * draws.sometimes(0.16)


def margin_dye(
    draws: RandomDraws, density: Tensor, depth: Tensor, tissue: Tensor, exact: Tensor
) -> Tensor:
    """Granular colour along the edge of a section. `exact` is 1 where `depth` holds far from it."""
    width = draws.scale(1.5, 7) * (1 + 0.35 * draws.noise(5, 14))
    rim = (width - depth).clamp(0, 1) * (depth + 1).clamp(0, 1) * tissue
    stretch = ((draws.noise(40, 100, 250) + draws.between(-0.3, 1.5)) * 4).clamp(0, 1)
    grains = (1 + draws.noise(1, 1.7, 3) * draws.between(0.15, 0.9)).clamp_min(0)
    colour = draws.one_of(_MARGIN_DYES, 0.2) * draws.scale(0.5, 1.7)
    # Seen close up it is broad, and lies in sharp clumps, some of them loose on the glass.
    broad = draws.scale(5, 35)
    inside = 1 - (depth - broad * draws.between(0, 0.8)).abs() / broad
    clumps = (inside + 0.35 * draws.noise(2, 3.5, 6) + 0.35 * draws.noise(8, 16) - 0.4).mul(5)
    clumps = clumps.clamp(0, 1) * (inside > 0) * (draws.noise(1.5, 3, 5) * 0.45).exp()
    # Or it is a solid crust, which ends where the section does and seeps into its fibres.
    texture = _texture(draws, density)
    seep = broad * (0.8 + 0.3 * draws.noise(10, 20, 40) + 0.1 * draws.noise(2, 4)) - depth
    crust = (seep + broad * 0.3 * (texture - 1)).clamp(0, 1) * tissue
    crust = crust * (draws.noise(2, 4, 7) * draws.between(0.12, 0.4)).exp()
    crust = crust * torch.lerp(torch.ones_like(texture), texture, draws.between(0, 0.6))
    close = torch.lerp(clumps, crust, draws.sometimes(0.6))
    dye = torch.lerp(rim * grains, close, draws.sometimes(0.7) * exact)
    return dye * stretch * colour * (draws.between(0, 1) < 0.25 + 0.3 * exact)


def glass_marks(draws: RandomDraws) -> Tensor:
    """Cracks, specks and smudges: all grey, and too thin, small or faint to matter."""
    dust = (draws.noise(1.5, 2.5, 4) - draws.between(2.2, 3.2)).clamp(0, 0.4) * draws.scale(0.5, 5)
    marks = dust * draws.sometimes(0.3) + _cracks(draws) * draws.sometimes(0.06)
    marks = marks + _smudges(draws) * draws.sometimes(0.15)
    return marks * draws.scale(0.93, 1.07, 3)


def _cracks(draws: RandomDraws) -> Tensor:
    field = draws.noise(90, 200) - draws.between(0, 1)
    slope = torch.hypot(*torch.gradient(field, dim=(2, 3))) + 1e-4
    return _band(field / slope, draws.scale(0.3, 1)) * draws.scale(0.2, 1.2)


def _smudges(draws: RandomDraws) -> Tensor:
    """Fingerprints and wiped mountant, which are out of focus and paler than any stroke."""
    angle, stretch = draws.between(0, math.pi), draws.scale(1, 8)
    streaks = drawn_out(draws, draws.noise(3, 5, 9, 20), angle, stretch)
    cloud = (draws.noise(50, 110, 250) + draws.between(-0.7, 0.7)).mul(1.5).clamp(0, 1)
    return cloud * (1 + 0.5 * streaks).clamp(0, 2) * draws.scale(0.03, 0.15)


def _texture(draws: RandomDraws, density: Tensor) -> Tensor:
    """Each pixel's stain against that around it."""
    strength = density.mean(1, keepdim=True).clamp_min(0.01)
    return (strength / blurred(strength, draws.between(2, 4), 6)).clamp(0, 2.5)


def _band(distance: Tensor, half: Tensor) -> Tensor:
    return (half + 0.5 - distance.abs()).clamp(0, 1)
