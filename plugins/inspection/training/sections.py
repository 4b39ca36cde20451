"""Turns crops of real tissue into other stains and outlines. Values are optical densities."""

import math

import torch
from torch import Tensor

from stainqc.learn import RandomDraws, blurred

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


def restained(draws: RandomDraws, density: Tensor, keeps_colour: Tensor) -> Tensor:
    """Some crops in another stain, and the rest in another shade of their own."""
    red, green, _ = density.split(1, 1)
    nuclear = ((red - 0.2 * green) / 0.5).clamp_min(0)
    counter = ((green - 0.73 * nuclear) / 0.87).clamp_min(0)
    other = nuclear * draws.one_of(_HAEMATOXYLINS) * draws.scale(0.4, 1.4)
    other = other + (counter + 0.25 * nuclear) * draws.one_of(_COUNTERSTAINS) * draws.scale(
        0.6, 1.8
    )
    # Silver blackens the fibres, and leaves the rest pale.
    fibres = (density.mean(1, keepdim=True) - draws.between(0, 0.25)).clamp_min(0) * draws.scale(
        0.8, 3
    )
    silver = density * draws.between(0.1, 0.6) + fibres * draws.scale(0.88, 1.12, 3)
    other = torch.lerp(other, silver, draws.sometimes(0.2))
    changed = draws.sometimes(0.3) * (1 - keeps_colour)
    grey = density.mean(1, keepdim=True)
    same = torch.lerp(grey, density, draws.scale(0.75, 1.6)) * draws.scale(0.85, 1.18, 3)
    strength = torch.lerp(
        draws.scale(0.22, 2.3), draws.scale(0.7, 1.5), keeps_colour.maximum(draws.sometimes(0.4))
    )
    return torch.lerp(same, other, changed) * strength


def flattened(draws: RandomDraws, density: Tensor, tissue: Tensor) -> Tensor:
    """Tissue from edge to edge, and as even as hyaline stroma or a drawn section is."""
    weight = tissue + 1e-4
    mean = (density * weight).sum((2, 3), keepdim=True) / weight.sum((2, 3), keepdim=True)
    filled = torch.lerp(mean, density, tissue)
    grain = draws.noise(1, 1.5, 3, 8) * draws.scale(0.01, 0.2)
    return torch.lerp(mean, filled, draws.between(0, 1.2).clamp_max(1)) * grain.exp()


def outlines(draws: RandomDraws) -> Tensor:
    """Roughly how many pixels each place is inside sections or fragments; negative on glass."""
    field = draws.noise(22, 50, 110, 250) + draws.between(-1.1, 0.7)
    dy, dx = torch.gradient(field, dim=(2, 3))
    slope = torch.hypot(dx, dy)
    blobs = field / torch.lerp(slope, slope.mean((2, 3), keepdim=True), 0.3)
    along, across = draws.axes(draws.between(0, math.pi) * draws.sometimes(0.6))
    radii = draws.scale(25, 260) * draws.scale(0.6, 1.6, 2)
    along = (along - draws.between(-1, 1) * radii[:, :1]).abs()
    across = (across - draws.between(-0.3, 0.3) * draws.side).abs()
    ellipse = (1 - torch.hypot(along / radii[:, :1], across / radii[:, 1:])) * radii.amin(1, True)
    box = torch.minimum(radii[:, :1] - along, radii[:, 1:] - across)
    depth = torch.lerp(blobs, torch.lerp(ellipse, box, draws.sometimes(0.3)), draws.sometimes(0.4))
    depth = depth + draws.noise(5, 12, 30) * draws.between(-1, 2).clamp_min(0)
    # Some are ribbons, as the capsule around fat is, and as uneven in width.
    half = draws.scale(4, 16) * (1 + 0.4 * draws.noise(14, 25, 45) + 0.13 * draws.noise(3, 6))
    return torch.lerp(depth, half - depth.abs(), draws.sometimes(0.13))


def scattered_cells(draws: RandomDraws) -> tuple[Tensor, Tensor]:
    """Single cells on bare glass, seen close up, and the places within a few pixels of one."""
    count = 12
    x, y = draws.axes(torch.zeros_like(draws.between(0, 1)))
    x, y = (axis + 0.5 * draws.noise(4, 8) for axis in (x, y))
    x, y = (axis - draws.between(-0.5, 0.5, count) * draws.side for axis in (x, y))
    radii = draws.scale(2, 7) * draws.scale(0.6, 1.6, count)
    absent = 99 * (draws.between(0, 1, count) > draws.between(0.1, 1))
    depth = radii - torch.hypot(x, y) - absent
    nucleus = (depth - radii * draws.between(0, 0.6)).amax(1, keepdim=True).clamp(0, 1)
    depth = depth.amax(1, keepdim=True)
    grain = (draws.noise(1.2, 2) * draws.between(0.03, 0.25)).exp()
    cells = nucleus * grain * draws.one_of(_HAEMATOXYLINS) * draws.scale(0.8, 2.6)
    cells = cells + depth.clamp(0, 1) * draws.one_of(_CYTOPLASMS) * draws.scale(0.25, 1)
    return cells, (depth + CELL_HALO).clamp(0, 1)


def lace(draws: RandomDraws) -> Tensor:
    """The thin walls of fat, from 0 to 1."""
    walls = draws.noise(3, 4.5, 7, 12).abs()
    return (1 - walls / draws.between(0.15, 0.5)).clamp_min(0)


def depth_in(draws: RandomDraws, tissue: Tensor) -> Tensor:
    """Roughly how many pixels each place is inside real tissue, up to about 8."""
    return (blurred(tissue, draws.between(5, 5.1), 12) - 0.5) * 16
