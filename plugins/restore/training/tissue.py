"""Endless clean tissue from a few pictures: cut, mirrored, joined and stained afresh."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from stainqc import Pixels, resize
from stainqc.learn import mix_channels

from ..layout import USUAL_GLASS
from .draws import Draws
from .material import Picture

_ZOOMS = (1.6, 1.0, 1.0, 0.7, 0.5, 0.35, 0.25)
_SMALLEST_SIDE, _FULL_WEIGHT_SIDE = 96, 512
_CELLS_MPP = 4.0
# Haematoxylin, eosin and what neither explains, as columns of optical density.
_DYES = ((0.65, 0.17, 0.53), (0.71, 0.89, -0.37), (0.27, 0.42, 0.76))
_DAB = (0.3, 0.57, 0.77)
# A picture whose brightest pixels are darker than this is taken to show no glass.
_PALEST_TISSUE = 215


class Tissue:
    def __init__(self, pictures: Sequence[Picture], device: torch.device) -> None:
        self.device = device
        pixels, places, glasses, weights, start = [], [], [], [], 0
        for picture, mpp in pictures:
            shortest = min(picture.shape[:2])
            zooms = [zoom for zoom in _ZOOMS if zoom >= 1 or zoom * shortest >= _SMALLEST_SIDE]
            glass = _glass_of(picture)
            for zoom in zooms:
                height, width = (round(side * zoom) for side in picture.shape[:2])
                pixels.append(torch.tensor(resize(picture, (height, width))).flatten(0, 1))
                places.append((start, height, width))
                glasses.append(glass)
                weight = min(shortest, _FULL_WEIGHT_SIDE) / len(zooms)
                shows_cells = mpp <= _CELLS_MPP and zoom >= 0.5
                weights.append((weight, weight if shows_cells else weight / 100))
                start += height * width
        self._pixels = torch.cat(pixels).to(device).T.contiguous()
        self._places = torch.tensor(places, device=device)
        self._glasses = torch.tensor(np.array(glasses), dtype=torch.float32, device=device)
        shares = torch.tensor(weights, device=device).cumsum(0)
        self._shares = (shares / shares[-1])[:-1].T.contiguous()
        self._dyes = torch.tensor(_DYES, device=device)
        self._to_dyes = self._dyes.inverse()[None]
        self._dab = torch.tensor(_DAB, device=device)

    def amounts(self, draws: Draws, side: int, close: bool) -> Tensor:
        """How much of each of three dyes lies on each pixel. `close` views show cells."""
        lots = torch.rand(draws.count, device=draws.device)
        chosen = torch.searchsorted(self._shares[int(close)], lots)
        broad, fine = draws.bumps(side, 4, 6), draws.bumps(side, 24, 3)
        ragged = broad[:, :3] + draws.between(0.02, 0.3, 3) * fine
        spots = torch.where(
            ragged[:, :1] > 0.3, self._spots(chosen, draws, side), self._spots(chosen, draws, side)
        )
        light = self._pixels[:, spots[:, 0]].transpose(0, 1) + 1.0
        density = ((self._glasses[chosen][..., None, None] + 1) / light).log().clamp_min(-0.02)

        shore = torch.where(draws.sometimes(0.4) > 0, draws.between(-0.8, 1.2), 9.0)
        covered = ((shore - ragged[:, 1:2]) * side / 8).sigmoid() * draws.sometimes(0.96)
        dense = ((ragged[:, 2:] - draws.between(0.8, 4)) * side / 16).sigmoid()
        patchy = draws.between(0, 0.25) * (broad[:, 3:] + 0.3 * fine[:, :1])
        strength = (patchy + dense * (draws.normal(0.3, 3) + 0.3)).exp()
        return mix_channels(self._to_dyes, density) * (covered * strength)

    def dyes(self, draws: Draws, unusual: Tensor) -> Tensor:
        """count × 3 × 3: a lab's H&E, or where `unusual` is 1, DAB or a special stain."""
        dyes = self._dyes.repeat(draws.count, 1, 1)
        others = torch.nn.functional.normalize(torch.rand_like(dyes) + 0.1)
        others[..., 1] = torch.lerp(others[..., 1], self._dab, draws.sometimes(0.6)[:, 0, 0])
        others[..., 0] = torch.lerp(others[..., 0], dyes[..., 0], draws.sometimes(0.8)[:, 0, 0])
        others[..., 2] = 0.5 * dyes[..., 2]
        dyes = torch.lerp(dyes, others, unusual[:, 0]) * (1 + 0.07 * torch.randn_like(dyes))
        return dyes * (draws.normal(0.2, 3) + draws.between(-0.5, 0.25)).exp()[..., 0].mT

    def _spots(self, chosen: Tensor, draws: Draws, side: int) -> Tensor:
        """Indices of a square cut from each chosen picture, which is mirrored at its edges."""
        start, height, width = self._places[chosen].T[..., None, None, None]
        steps = torch.arange(side, device=draws.device)

        def mirrored(length: Tensor) -> Tensor:
            along = ((draws.between(0, 2) * length).long() + steps) % (2 * length)
            return torch.minimum(along, 2 * length - 1 - along)

        rows, columns = start + mirrored(height) * width, mirrored(width)
        turned = draws.sometimes(0.5) > 0
        return torch.where(turned, rows, columns) + torch.where(turned, columns, rows).mT


def _glass_of(picture: Pixels) -> np.ndarray:
    pixels = picture[::2, ::2].reshape(-1, 3)
    dimmest = pixels.min(1)
    brightest = np.median(pixels[dimmest >= np.percentile(dimmest, 95)], axis=0)
    return brightest if brightest.min() > _PALEST_TISSUE else np.full(3, float(USUAL_GLASS))
