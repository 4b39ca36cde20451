"""Turns crops of real tissue into other stains and outlines. Values are optical densities."""

import math

import torch
from torch import Tensor

from stainqc.learn import Chance, blurred

_HAEMATOXYLINS = ((0.65, 0.73, 0.27), (0.72, 0.66, 0.3), (0.6, 0.55, 0.22), (0.55, 0.8, 0.35))
# What stands in for eosin: haematoxylin alone (thrice), DAB, PAS, orange, blue and green.
_COUNTERSTAINS = (
    (0.2, 0.19, 0.11),
    (0.3, 0.26, 0.12),
    (0.12, 0.13, 0.13),
    (0.4, 0.65, 0.9),
    (0.25, 0.4, 0.55),
    (0.25, 0.95, 0.3),
    (0.08, 0.75, 0.65),
    (0.12, 0.9, 0.4),
    (0.7, 0.45, 0.15),
    (0.55, 0.25, 0.3),
    (0.75, 0.2, 0.25),
)
_CYTOPLASMS = ((0.2, 0.9, 0.6), (0.12, 0.8, 0.85), (0.8, 0.4, 0.3), (0.7, 0.65, 0.25))
# A single cell is smaller than one of the close-up network's answers, so its label is this many
# pixels wider.
CELL_HALO = 6


def restained(chance: Chance, density: Tensor, keeps_colour: Tensor) -> Tensor:
    """Some crops in another stain, and the rest in another shade of their own."""
    red, green, _ = density.split(1, 1)
    nuclear = ((red - 0.2 * green) / 0.5).clamp_min(0)
    counter = ((green - 0.73 * nuclear) / 0.87).clamp_min(0)
    other = nuclear * chance.one_of(_HAEMATOXYLINS) * chance.scale(0.4, 1.4)
    other = other + (counter + 0.25 * nuclear) * chance.one_of(_COUNTERSTAINS) * chance.scale(
        0.6, 1.8
    )
    # Silver blackens the fibres, and leaves the rest pale.
    fibres = (density.mean(1, keepdim=True) - chance.between(0, 0.25)).clamp_min(0) * chance.scale(
        0.8, 3
    )
    silver = density * chance.between(0.1, 0.6) + fibres * chance.scale(0.88, 1.12, 3)
    other = torch.lerp(other, silver, chance.sometimes(0.2))
    changed = chance.sometimes(0.3) * (1 - keeps_colour)
    grey = density.mean(1, keepdim=True)
    same = torch.lerp(grey, density, chance.scale(0.75, 1.6)) * chance.scale(0.85, 1.18, 3)
    strength = torch.lerp(
        chance.scale(0.22, 2.3), chance.scale(0.7, 1.5), keeps_colour.maximum(chance.sometimes(0.4))
    )
    return torch.lerp(same, other, changed) * strength


def flattened(chance: Chance, density: Tensor, tissue: Tensor) -> Tensor:
    """Tissue from edge to edge, and as even as hyaline stroma or a drawn section is."""
    weight = tissue + 1e-4
    mean = (density * weight).sum((2, 3), keepdim=True) / weight.sum((2, 3), keepdim=True)
    filled = torch.lerp(mean, density, tissue)
    grain = chance.noise(1, 1.5, 3, 8) * chance.scale(0.01, 0.2)
    return torch.lerp(mean, filled, chance.between(0, 1.2).clamp_max(1)) * grain.exp()


def outlines(chance: Chance) -> Tensor:
    """Roughly how many pixels each place is inside sections or fragments; negative on glass."""
    field = chance.noise(22, 50, 110, 250) + chance.between(-1.1, 0.7)
    dy, dx = torch.gradient(field, dim=(2, 3))
    slope = torch.hypot(dx, dy)
    blobs = field / torch.lerp(slope, slope.mean((2, 3), keepdim=True), 0.3)
    along, across = chance.axes(chance.between(0, math.pi) * chance.sometimes(0.6))
    radii = chance.scale(25, 260) * chance.scale(0.6, 1.6, 2)
    along = (along - chance.between(-1, 1) * radii[:, :1]).abs()
    across = (across - chance.between(-0.3, 0.3) * chance.side).abs()
    ellipse = (1 - torch.hypot(along / radii[:, :1], across / radii[:, 1:])) * radii.amin(1, True)
    box = torch.minimum(radii[:, :1] - along, radii[:, 1:] - across)
    depth = torch.lerp(
        blobs, torch.lerp(ellipse, box, chance.sometimes(0.3)), chance.sometimes(0.4)
    )
    depth = depth + chance.noise(5, 12, 30) * chance.between(-1, 2).clamp_min(0)
    # Some are ribbons, as the capsule around fat is, and as uneven in width.
    half = chance.scale(4, 16) * (1 + 0.4 * chance.noise(14, 25, 45) + 0.13 * chance.noise(3, 6))
    return torch.lerp(depth, half - depth.abs(), chance.sometimes(0.13))


def scattered_cells(chance: Chance) -> tuple[Tensor, Tensor]:
    """Single cells on bare glass, seen close up, and the places within a few pixels of one."""
    count = 12
    x, y = chance.axes(torch.zeros_like(chance.between(0, 1)))
    x, y = (axis + 0.5 * chance.noise(4, 8) for axis in (x, y))
    x, y = (axis - chance.between(-0.5, 0.5, count) * chance.side for axis in (x, y))
    radii = chance.scale(2, 7) * chance.scale(0.6, 1.6, count)
    absent = 99 * (chance.between(0, 1, count) > chance.between(0.1, 1))
    depth = radii - torch.hypot(x, y) - absent
    nucleus = (depth - radii * chance.between(0, 0.6)).amax(1, keepdim=True).clamp(0, 1)
    depth = depth.amax(1, keepdim=True)
    grain = (chance.noise(1.2, 2) * chance.between(0.03, 0.25)).exp()
    cells = nucleus * grain * chance.one_of(_HAEMATOXYLINS) * chance.scale(0.8, 2.6)
    cells = cells + depth.clamp(0, 1) * chance.one_of(_CYTOPLASMS) * chance.scale(0.25, 1)
    return cells, (depth + CELL_HALO).clamp(0, 1)


def lace(chance: Chance) -> Tensor:
    """The thin walls of fat, from 0 to 1."""
    walls = chance.noise(3, 4.5, 7, 12).abs()
    return (1 - walls / chance.between(0.15, 0.5)).clamp_min(0)


def depth_in(chance: Chance, tissue: Tensor) -> Tensor:
    """Roughly how many pixels each place is inside real tissue, up to about 8."""
    return (blurred(tissue, chance.between(5, 5.1), 12) - 0.5) * 16
