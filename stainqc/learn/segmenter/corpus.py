"""All examples on the training device, at several scales, to cut random crops from."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from stainqc.slide.resize import resize

from ..chance import Chance
from ..plain_labels import UNSURE, YES
from .examples import Example

_SMALLEST_SIDE = 24
_THICKEST = 4.0


class Corpus:
    """Each folder is drawn from as often as the square root of its number of examples.

    Crops past an example's edge see its mirror image, so a field shrunk many times serves as
    the texture of a whole section.
    """

    def __init__(self, folders: Sequence[Sequence[Example]], device: torch.device) -> None:
        planes, rows, weights, stroke_weights = [], [], [], []
        start = 0
        for examples in folders:
            for example in examples:
                # Shrunk far, an inked thumbnail's strokes are thinner than any real one.
                falloff = 0.12 if (example.ink == YES).any() else 0.7
                levels = list(_levels(example))
                shares = falloff ** np.arange(len(levels))
                for level, share in zip(levels, shares / shares.sum(), strict=True):
                    height, width = level.shape[:2]
                    rows.append((start, height, width, *_stroke_place(level)))
                    weights.append(share / math.sqrt(len(examples)))
                    stroke_weights.append(float(level is levels[0] and level[..., 7].any()) + 1e-9)
                    planes.append(torch.from_numpy(level.reshape(-1, 8)))
                    start += height * width
        self._pixels = torch.cat(planes).to(device)
        self._rows = torch.tensor(rows, device=device)
        self._weights = torch.tensor(weights, device=device)
        self._stroke_weights = torch.tensor(stroke_weights, device=device)

    def crops(self, chance: Chance) -> tuple[Tensor, ...]:
        """Light as a share of the glass's; ink, and how far that is known; the same for tissue."""
        rows = self._rows[torch.multinomial(self._weights, chance.count, replacement=True)]
        height, width = (rows[:, index, None, None, None] for index in (1, 2))
        centre = width * chance.between(0.1, 0.9), height * chance.between(0.1, 0.9)
        # Left square to the grid, a crop keeps the grain and JPEG blocks of its source.
        turned = chance.sometimes(0.6)
        zoom = (
            chance.scale(0.7, 1.4) * torch.lerp(turned, chance.scale(0.3, 1), chance.sometimes(0.2))
        ).where(turned > 0, 1)
        angle = (chance.between(0, 4).floor() + turned * chance.between(0, 1)) * math.pi / 2
        crops = self._sampled(chance, rows, centre, zoom, angle)
        return crops[:, :3] * (255 / 240), *crops[:, 3:7].split(1, 1)

    def strokes(self, chance: Chance) -> Tensor:
        """The thickness of real strokes lifted off bare glass, up to several times enlarged."""
        rows = self._rows[torch.multinomial(self._stroke_weights, chance.count, replacement=True)]
        zoom = chance.scale(0.15, 1.3)
        x, y = (rows[:, i, None, None, None] + zoom * chance.between(-90, 90) for i in (3, 4))
        angle = chance.between(0, 2 * math.pi)
        return self._sampled(chance, rows, (x, y), zoom, angle, slice(7, 8)) * _THICKEST

    def _sampled(
        self,
        chance: Chance,
        rows: Tensor,
        centre: tuple[Tensor, Tensor],
        zoom: Tensor,
        angle: Tensor,
        planes: slice = slice(0, 7),
    ) -> Tensor:
        start, height, width = (rows[:, index, None, None, None] for index in range(3))
        along, across = chance.axes(angle)
        x = _mirrored(
            centre[0].floor() + 0.5 + zoom * along * (1 - 2 * chance.sometimes(0.5)), width
        )
        y = _mirrored(centre[1].floor() + 0.5 + zoom * across, height)
        corner = (start + y.long() * width + x.long())[:, 0]
        pixels, below = self._pixels[:, planes], width[:, 0]

        def between_columns(left: Tensor) -> Tensor:
            return torch.lerp(
                pixels[left].float(), pixels[left + 1].float(), x.frac()[:, 0, ..., None]
            )

        crops = torch.lerp(
            between_columns(corner), between_columns(corner + below), y.frac()[:, 0, ..., None]
        )
        return crops.permute(0, 3, 1, 2).contiguous() / 255


def _mirrored(place: Tensor, side: Tensor) -> Tensor:
    last = side - 1.01
    return (last - (place.remainder(2 * last) - last).abs()).clamp_min(0)


def _levels(example: Example) -> Iterator[np.ndarray]:
    light = np.minimum(example.picture * (240 / example.glass), 255).round()
    labels = [
        np.where(plane, np.uint8(255), np.uint8(0))
        for each in (example.ink, example.tissue)
        for plane in (each == YES, each != UNSURE)
    ]
    strokes = np.minimum(example.strokes / _THICKEST, 1) * 255
    planes = [light.astype(np.uint8), np.dstack(labels), strokes.astype(np.uint8)]
    height, width = example.ink.shape
    shape = max(height, 2), max(width, 2)
    while True:
        planes = [resize(plane, shape) for plane in planes]
        yield np.dstack(planes)
        shape = shape[0] // 2, shape[1] // 2
        if min(shape) < _SMALLEST_SIDE:
            return


def _stroke_place(level: np.ndarray) -> tuple[int, int]:
    ys, xs = np.nonzero(level[..., 7] > 255 / _THICKEST / 2)
    return (int(xs[len(xs) // 2]), int(ys[len(ys) // 2])) if len(xs) else (0, 0)
