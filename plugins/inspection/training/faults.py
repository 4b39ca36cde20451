"""Modelled folds, bubbles, coverslip edges and dirt. Pictures are optical densities.

`zoom` is how many times larger than on an overview they are drawn.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor

from stainqc.learn import RandomDraws, blurred

from ..networks.maps import FAULTS
from .warps import displaced

# A fault that adds less optical density than this cannot be seen, and is left unlabelled.
_VISIBLE = 0.12
# Further than this inside its rim, too little tells of a bubble. It is filled in later.
_BUBBLE_REACH = 10
_ROUNDS = 4

Painted = tuple[Tensor, Tensor]
"""The picture, and the fault's label: 1 on it, 0 off it, and a half where that is in doubt."""


def with_faults(
    draws: RandomDraws, density: Tensor, tissue: Tensor, counts: Mapping[str, float], zoom: float
) -> Painted:
    """A picture gets `counts` of each kind on average. The labels have a channel for each."""
    labels = []
    for name, draw in zip(FAULTS, (_fold, _bubble, _edge, _dirt), strict=True):
        label = torch.zeros_like(tissue)
        # Faults come several together, and folds need tissue.
        rounds = math.ceil(_ROUNDS * counts[name])
        favour = tissue.mean((1, 2, 3)) * (name == "fold")
        some = replace(draws, count=math.ceil(counts[name] / rounds * draws.count))
        for _ in range(rounds):
            chosen = (torch.rand_like(favour) * (0.3 + favour)).argsort()[-some.count :]
            painted, own = draw(some, density[chosen], tissue[chosen], zoom)
            density = density.index_copy(0, chosen, painted)
            label = label.index_copy(0, chosen, own.maximum(label[chosen]))
        labels.append(label)
    return density, torch.cat(labels, 1)


def _fold(draws: RandomDraws, density: Tensor, tissue: Tensor, zoom: float) -> Painted:
    """More layers of the same section, not all of them in focus: a tapering band, or a flap."""
    angle = draws.between(0, math.pi)
    along, across = _off_centre(draws, angle)
    flap = draws.sometimes(0.22)
    half = torch.lerp(draws.scale(0.4, 3), draws.scale(3, 14), draws.sometimes(0.2))
    half = torch.lerp(half, draws.scale(2.5, 22), flap)
    # A hairline wrinkle stands on edge, and so is many layers deep.
    layers = draws.scale(0.55, 2.6) * torch.lerp(
        draws.scale(1, 3), torch.ones_like(half), (half / 2).clamp_max(1)
    )
    length = torch.lerp(draws.scale(5, 80), draws.scale(1.2, 6), flap) * half
    length = length.clamp_min(8) * zoom
    across = across + draws.noise(60 * zoom, 150 * zoom) * draws.between(0, 3) * zoom
    across = across + along**2 / length * draws.between(-0.25, 0.25) * draws.sometimes(0.4)
    taper = (1 - (along / length).abs() ** draws.scale(1.5, 6)).clamp_min(0)
    half = half * zoom * taper * (1 + 0.14 * draws.noise(10 * zoom, 40 * zoom))
    # A flap is straight where it is hinged, and torn on the other side.
    torn = 0.25 * draws.noise(8 * zoom, 20 * zoom) + 0.08 * draws.noise(3 * zoom)
    hinge = torch.lerp(half, half * draws.between(0, 1), flap)
    depth = (hinge - across).minimum(half * (1 + flap * torn) + across)
    band = (depth / (0.8 + 0.15 * zoom) + 0.3 * taper).clamp(0, 1) * tissue
    shift = (half + 2 * zoom) * draws.between(-1.5, 1.5)
    upper = displaced(draws, density, -shift * angle.sin(), shift * angle.cos())
    upper = torch.lerp(upper, density.roll((2, 3), (2, 3)), draws.between(0.1, 0.6) * (1 - flap))
    upper = blurred(upper, 0.2 + draws.between(0, 0.4) * zoom, 3)
    pleats = 1 + draws.between(0, 0.45) * torch.sin(across * draws.scale(0.4, 2) / zoom)
    added = upper * torch.lerp(pleats * layers, draws.scale(0.7, 1.6), flap)
    # Flare keeps dense stain from getting much darker, and so turns a fold in it brown.
    light = (-density).exp()
    flare = (draws.scale(0.03, 0.22) * draws.scale(0.75, 1.3, 3)).minimum(0.8 * light)
    folded = -(flare + (light - flare) * (-band * added).exp()).clamp_min(1e-4).log()
    strength = (folded - density).amax(1, keepdim=True).sum((2, 3), keepdim=True)
    seen = strength > _VISIBLE * band.sum((2, 3), keepdim=True)
    # What tore loose and turned over leaves bare glass where it lay.
    bare = (across - hinge).clamp(0, 1) * (half * draws.scale(2.5, 12) - across).clamp(0, 1)
    gone = bare * tissue * (draws.between(0, 1) < 0.15 + 0.4 * flap)
    return folded * (1 - gone), (1.5 * band).clamp_max(1) * (0.5 + 0.5 * seen)


def _bubble(draws: RandomDraws, density: Tensor, tissue: Tensor, zoom: float) -> Painted:
    """A smooth grey rim around a slight shade. Tissue inside is hazy, or dry and dark."""
    radius = torch.lerp(draws.scale(10, 150), draws.scale(2.5, 10), draws.sometimes(0.5)) * zoom
    along, across = _off_centre(draws, draws.between(0, 2 * math.pi))
    along = along + radius * (radius > draws.side / 4)
    # Air that creeps along the coverslip's edge is drawn out.
    straight = radius * draws.scale(0.3, 5) * draws.sometimes(0.25) * (radius < 25 * zoom)
    along = (along.abs() - straight).clamp_min(0)
    outside = torch.hypot(along, across * draws.scale(0.65, 1.5)) - radius
    lobes = draws.noise(12 * zoom, 45 * zoom, 90 * zoom) * draws.between(-0.1, 0.25).clamp_min(0)
    # Air that creeps in as the mountant dries has a ragged outline.
    ragged = draws.noise(1.5 * zoom, 4 * zoom, 10 * zoom) * draws.between(-1, 1).clamp_min(0)
    outside = (
        outside + lobes * radius.clamp_max(30 * zoom) + ragged * (radius / 4).clamp_max(2.5 * zoom)
    )
    thin = draws.sometimes(0.55)
    half = torch.lerp(draws.scale(0.7, 5), draws.scale(0.08, 0.9), thin) * zoom
    half = half.minimum(radius / 3)
    rim = (-((outside / (half + 0.4)) ** 2)).exp()
    rim = rim * (1 + 0.3 * draws.noise(30 * zoom, 80 * zoom)).clamp_min(0.3)
    rim = rim * torch.lerp(draws.scale(0.3, 2.2), draws.scale(0.05, 0.7), thin) * zoom**0.5
    inside = (0.5 - outside).clamp(0, 1)

    hazy = blurred(density, 0.2 + draws.between(0, 0.6) * zoom, 4) * draws.between(0.7, 1)
    grey = density.mean(1, keepdim=True)
    grains = (draws.noise(1, 1.5, 2.5) * draws.between(0.1, 0.45)).exp()
    # Air outlines every fibre and cell in black, which an overview averages to a grainy grey.
    outlines = torch.hypot(*torch.gradient(grey, dim=(2, 3))) * draws.scale(3, 8)
    dry = 0.7 * density + grains * (
        grey * draws.scale(0.5, 1.6) if zoom == 1 else outlines + 0.3 * grey
    )
    dried = draws.sometimes(0.15)
    beneath = torch.lerp(torch.lerp(density, hazy, draws.sometimes(0.5)), dry, dried)
    shade = inside * (draws.between(-0.03, 0.09) + 0.02 * thin).clamp_min(0)
    density = torch.lerp(density, beneath, inside) + (rim + shade) * draws.scale(0.93, 1.07, 3)
    label = (half + 1 - outside).clamp(0, 1)
    # A faint rim that shows on glass is lost in a section.
    lost = (rim.amax((2, 3), keepdim=True) < 3 * _VISIBLE) * (1 - dried) * tissue
    return density, label * (1 - 0.5 * lost.maximum(outside < -_BUBBLE_REACH * zoom**0.7))


def _edge(draws: RandomDraws, density: Tensor, tissue: Tensor, zoom: float) -> Painted:
    """A straight grey line, sometimes double, with bare or shaded glass beyond it."""
    tilt = draws.between(-1, 1) * draws.scale(0.002, 0.5) * draws.sometimes(0.7)
    _, across = draws.axes(draws.between(0, 4).floor() * math.pi / 2 + tilt)
    line = across - draws.between(-0.52, 0.52) * draws.side
    half, softness = draws.scale(0.5, 5) * zoom, draws.between(0.3, 1.5) * zoom + 0.5
    twin = line - half - draws.between(3, 12) * zoom
    edge = ((half - line.abs()) / softness + 0.5).clamp(0, 1)
    edge = edge.maximum(
        ((half / 2 - twin.abs()) / softness + 0.5).clamp(0, 1) * draws.sometimes(0.3)
    )
    # A broad black line across a section is far more often a ruled stroke.
    crosses = (tissue * edge).sum((2, 3), keepdim=True) > 0.2 * edge.sum((2, 3), keepdim=True)
    darkness = draws.scale(0.2, 2.2)
    darkness = darkness.where(~crosses | (half < 1.2 * zoom), darkness.clamp_max(0.9))
    uneven = 1 + draws.noise(6 * zoom, 40 * zoom) * draws.between(0, 0.2)
    beyond = (line > 0) * draws.between(-0.1, 0.14).clamp_min(0)
    return density + (edge * darkness * uneven + beyond) * draws.scale(0.93, 1.07, 3), edge


def _dirt(draws: RandomDraws, density: Tensor, tissue: Tensor, zoom: float) -> Painted:
    """Dark grains, and now and then a fibre or a flake. They have none of the section's detail."""
    count = 8
    x, y = draws.axes(torch.zeros_like(draws.between(0, 1)))
    rough = draws.between(-0.5, 1.5).clamp_min(0) * zoom
    x, y = (axis + rough * draws.noise(3 * zoom, 7 * zoom) for axis in (x, y))
    x, y = (axis - draws.between(-0.5, 0.5, count) * draws.side for axis in (x, y))
    radii = (
        draws.scale(1.2, 7, count)
        * zoom**0.7
        * (draws.between(0, 1, count) < draws.between(0.1, 1))
    )
    depth = (radii - torch.hypot(x, y)).amax(1, keepdim=True)
    along, across = _off_centre(draws, draws.between(0, math.pi))
    across = across + draws.noise(25 * zoom, 60 * zoom) * draws.between(2, 10) * zoom
    fibre = draws.scale(0.5, 1.6) * zoom - across.abs()
    fibre = fibre.minimum(draws.scale(10, 60) * zoom - along.abs()) - 99 * draws.sometimes(0.7)
    # As large as a dot of pen, but jagged.
    size = draws.scale(7, 22) * zoom
    jagged = 0.3 * draws.noise(6 * zoom, 14 * zoom) + 0.12 * draws.noise(2 * zoom, 4 * zoom)
    corner = (along * draws.scale(0.4, 1)).abs() + across.abs()
    flake = size * (1 + jagged.clamp(-0.6, 0.6)) - corner - 999 * draws.sometimes(0.75)
    depth = depth.maximum(flake)
    dirt = (depth.maximum(fibre) / (0.6 + draws.between(0.1, 1) * zoom) + 0.3).clamp(0, 1)
    return density + dirt * draws.scale(0.9, 3.5) * draws.scale(0.88, 1.12, 3), dirt


def _off_centre(draws: RandomDraws, angle: Tensor) -> tuple[Tensor, Tensor]:
    along, across = draws.axes(angle)
    offsets = draws.between(-0.35, 0.35, 2) * draws.side
    return along - offsets[:, :1], across - offsets[:, 1:]
