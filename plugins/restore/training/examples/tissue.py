"""Endless clean tissue from a few pictures: cut, mirrored, joined and stained afresh."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stainqc import Pixels, resize
from stainqc.colour import find_glass
from stainqc.learn import mix_channels

from .draws import Draws
from .views import Scored, View

_ZOOMS = (1.6, 1.0, 1.0, 0.7, 0.5, 0.35, 0.25)
_SMALLEST_SIDE, _FULL_WEIGHT_SIDE = 96, 1024
_CELLS_MPP = 4.0
# A picture with this many of the network's pixels along a side hardly repeats itself.
_FEW_MIRRORS = 128
# Haematoxylin, eosin and what neither explains, as columns of optical density.
_DYES = ((0.65, 0.17, 0.53), (0.71, 0.89, -0.37), (0.27, 0.42, 0.76))
_PARTING = ((1.0, -1.0, 0.0), (-1.0, 1.0, 0.0), (0.0, 0.0, 0.0))
_DAB = (0.3, 0.57, 0.77)
# The optical density of what lies in pools: fresh, pale, orange and old blood, brown pigment, and
# crowded nuclei.
_POOLS = (
    (0.17, 1.4, 1.1),
    (0.2, 1.25, 0.8),
    (0.12, 1.1, 1.05),
    (0.6, 1.9, 1.55),
    (0.5, 0.9, 1.25),
    (0.9, 1.3, 0.55),
)
# Blood is redder than it is blue by this much, and than it is green by twice as much.
_BLOOD_REDNESS = 0.14
# H&E absorbs at least this many times more green than red or blue.
_EOSIN_EXCESS = 1.3


class Picture(NamedTuple):
    pixels: Pixels
    mpp: float


@dataclass
class Material:
    pictures: list[Picture] = field(default_factory=list)
    strokes: list[np.ndarray] = field(default_factory=list)


class Tissue:
    def __init__(self, pictures: Sequence[Picture], device: torch.device) -> None:
        self.device = device
        pixels, places, glasses, facts, start = [], [], [], [], 0
        for picture, mpp in pictures:
            shortest = min(picture.shape[:2])
            zooms = [zoom for zoom in _ZOOMS if zoom >= 1 or zoom * shortest >= _SMALLEST_SIDE]
            glass = find_glass(picture[::2, ::2].reshape(-1, 3))
            stained = float((picture[::4, ::4, 1] < 0.9 * glass[1]).mean())
            light = torch.tensor(picture[None, ::4, ::4] / 255).movedim(3, 1)
            blood = float(is_blood(light).mean())
            red, green, blue = np.log(glass / picture[::4, ::4].mean((0, 1)))
            pink = green > _EOSIN_EXCESS * max(red, blue)
            for zoom in zooms:
                height, width = (round(side * zoom) for side in picture.shape[:2])
                padded = cv2.cvtColor(resize(picture, (height, width)), cv2.COLOR_RGB2RGBA)
                pixels.append(torch.from_numpy(padded).view(torch.int32).flatten())
                places.append((start, height, width))
                glasses.append(glass)
                weight = min(shortest, _FULL_WEIGHT_SIDE) * (0.35 + stained) / len(zooms)
                shows_cells = mpp <= _CELLS_MPP and zoom >= 0.5
                facts.append((weight, zoom * shortest, shows_cells, blood, pink))
                start += height * width
        # One number a pixel, so that each is fetched in one go.
        self._pixels = torch.cat(pixels).to(device)
        self._places = torch.tensor(places, dtype=torch.int32, device=device)
        self._glasses = torch.tensor(np.array(glasses), dtype=torch.float32, device=device)
        self._weights, self._sides, self._shows_cells, self._blood, self._pink = (
            torch.tensor(facts).to(device).T
        )
        self._dyes = torch.tensor(_DYES, device=device)
        self._to_dyes = self._dyes.inverse()[None]
        self._parting = torch.tensor(_PARTING, device=device)
        self._dab = torch.tensor(_DAB, device=device)

    def amounts(
        self, draws: Draws, view: View, scored: Scored, any_stain: Tensor
    ) -> tuple[Tensor, Tensor]:
        """How much of each of three dyes lies on each scored pixel, and where it is unusual.

        Those places are often blood. Examples are H&E where `any_stain` is 0.
        """
        side = scored.side
        broad, fine = draws.bumps(side, 4, 6), draws.bumps(side, 24, 3)
        ragged = broad[:, :3] + draws.between(0.02, 0.3, 3) * fine
        pink = self._chosen(draws, view, self._pink + 1e-4)
        chosen = torch.where(any_stain.flatten() > 0, self._chosen(draws, view), pink)
        mixed, clotted = draws.sometimes(0.25), draws.sometimes(0.55)
        bloody = self._chosen(draws, view, self._blood**2 + 1e-5)
        other = torch.where(clotted.flatten() > 0, bloody, pink.roll(1))
        other = torch.where(mixed.flatten() > 0, other, chosen)
        islands = draws.bumps(side, 7) + 0.15 * fine[:, 2:] - draws.between(0, 0.9)
        border = torch.lerp(ragged[:, :1], islands, clotted * draws.sometimes(0.5))
        joined = functional.interpolate(border, scored.scan_side) > 0.3
        first, second = (self._spots(one, draws, scored) for one in (other, chosen))
        spots = torch.where(joined, first, second)
        pixels = self._pixels.index_select(0, spots.flatten()).view(torch.uint8)
        pixels = pixels.view(-1, scored.scan_side, scored.scan_side, 4).permute(0, 3, 1, 2)
        light = scored.of_scan(pixels)[:, :3].contiguous() + 1
        density = ((self._glasses[chosen][..., None, None] + 1) / light).log().clamp_min(-0.02)
        # Labs differ in how far nuclei stand out, as well as in their dyes.
        density *= (2 * density.mean(1, keepdim=True).clamp_min(0.05)) ** draws.normal(0.1)
        pools = _pools(draws, side, 0.2 if view.close else 0.55)
        density = torch.lerp(density, _pooled_density(draws, density), scored.of_smooth(pools))

        shore = torch.where(draws.sometimes(0.4) > 0, draws.between(-0.8, 1.2), 9.0)
        covered = ((shore - ragged[:, 1:2]) * side / 8).sigmoid()
        dense = ((ragged[:, 2:] - draws.between(0.8, 4)) * side / 16).sigmoid()
        patchy = draws.between(0, 0.25) * (broad[:, 3:] + 0.3 * fine[:, :1])
        # Nests and stroma: regions with edges sharper than any ink's, each with dyes of its own.
        regions = (4 * draws.bumps(side, 9) + fine[:, 1:2]).tanh()
        patchy += regions * draws.sometimes(0.5) * (draws.normal(0.14, 3) + draws.normal(0.14))
        strength = (patchy + dense * (draws.normal(0.25, 3) + draws.between(0.1, 0.8))).exp()
        # Scanners differ in how far apart they show the two dyes.
        parted = (
            torch.eye(3, device=self.device) + draws.between(-0.1, 0.2)[:, 0] * self._parting
        ) @ self._to_dyes
        amounts = mix_channels(parted, density) * scored.of_smooth(covered * strength)
        if view.whole_slide:
            # Cells that the picture averages away: only a true inverse keeps their dyes apart.
            spread = draws.between(0, 0.6, 2) * draws.sometimes(0.85)
            cells = spread * draws.bumps(side, side // 5, 2) - 0.35 * spread**2
            amounts[:, :2, :, side:] *= cells.exp()
        return amounts, torch.maximum(mixed * (border > 0.3), (pools > 0.2).float())

    def dyes(self, draws: Draws, unusual: Tensor) -> Tensor:
        """count × 3 × 3: a lab's H&E, or where `unusual` is 1, DAB or a special stain."""
        dyes = self._dyes.repeat(draws.count, 1, 1)
        others = functional.normalize(torch.rand_like(dyes) + 0.1)
        others[..., 1] = torch.lerp(others[..., 1], self._dab, draws.sometimes(0.6)[:, 0, 0])
        others[..., 0] = torch.lerp(others[..., 0], dyes[..., 0], draws.sometimes(0.8)[:, 0, 0])
        others[..., 2] = 0.5 * dyes[..., 2]
        dyes = torch.lerp(dyes, others, unusual[:, 0])
        # Many stay near their own colours, which are all that a field wholly under ink can go by.
        afresh = draws.between(0.2, 1.2).clamp_max(1)
        dyes = dyes * (1 + 0.07 * afresh[:, 0] * torch.randn_like(dyes))
        return dyes * (afresh * (draws.normal(0.2, 3) + draws.between(-0.4, 0.4))).exp()[..., 0].mT

    def _chosen(self, draws: Draws, view: View, favour: Tensor | float = 1) -> Tensor:
        """A picture for each example. One that must be mirrored many times is seldom taken."""
        weights = self._weights * (self._sides / (view.shrink * _FEW_MIRRORS)).clamp_max(1) ** 3
        weights = weights * favour
        if view.close:
            weights = weights * (self._shows_cells + 0.01)
        elif view.thumbnail:
            weights = weights * (1.1 - self._shows_cells)
        shares = (weights / weights.sum()).cumsum(0)[:-1]
        return torch.searchsorted(shares, torch.rand(draws.count, device=draws.device))

    def _spots(self, chosen: Tensor, draws: Draws, scored: Scored) -> Tensor:
        """Indices of a square cut from each chosen picture, which is mirrored at its edges."""
        start, height, width = self._places[chosen].T[..., None, None, None]
        steps = torch.arange(scored.scan_side, dtype=torch.int32, device=draws.device)

        def mirrored(length: Tensor) -> Tensor:
            along = ((draws.between(0, 2) * length).int() + steps) % (2 * length)
            return torch.minimum(along, 2 * length - 1 - along)

        rows, columns = start + mirrored(height) * width, mirrored(width)
        turned = draws.sometimes(0.5) > 0
        return torch.where(turned, rows, columns) + torch.where(turned, columns, rows).mT


def _pools(draws: Draws, side: int, share: float) -> Tensor:
    """From 0 to 1, in this share of the pictures. Their edges are sharp, or as soft as ink's.

    Without them the network learns that whatever is broad and strongly coloured is ink.
    """
    broad = torch.lerp(draws.bumps(side, 4), draws.bumps(side, 9), draws.sometimes(0.5))
    ragged = draws.between(0.05, 0.4) * draws.bumps(side, 24)
    speckled = draws.between(0, 0.5) * draws.bumps(side, side // 3)
    inside = (broad + ragged + speckled - draws.between(0, 1.1)) * draws.scale(3, 30)
    return inside.sigmoid() * draws.between(0.5, 1.5).clamp_max(1) * draws.sometimes(share)


def _pooled_density(draws: Draws, density: Tensor) -> Tensor:
    """Blood or pigment, with some of the texture and gaps of the tissue that has this density."""
    grey = density.mean(1, keepdim=True).clamp_min(0)
    texture = 1.3 * (grey / grey.mean((2, 3), keepdim=True).clamp_min(0.02)).tanh()
    strength = torch.lerp(torch.ones_like(texture), texture, draws.between(0.25, 1))
    return draws.one_of(_POOLS) * draws.scale(0.65, 1.2) * strength


def is_blood(light: Tensor) -> Tensor:
    """1 or 0 for each pixel of a batch of pictures from 0 to 1."""
    red, green, blue = light.split(1, 1)
    return ((red - blue > _BLOOD_REDNESS) & (red - green > 2 * _BLOOD_REDNESS)).float()
