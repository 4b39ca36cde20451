"""All examples on the training device, at several scales, to cut random crops from."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stainqc import resize
from stainqc.learn import YES, RandomDraws

from .examples import LABELLED, Example

_SMALLEST_SIDE = 24
# Shrunk far, an inked thumbnail's strokes are thinner than any real one.
_INKED_HALVINGS = (1, 0.12, 0.015)
_THICKEST = 4.0
_SPACING = 160
# How much a place counts besides its tissue: bare glass teaches little.
_GLASS_WEIGHT = 0.2
_SEARCHED = 1200
_PLANES = 3 + len(LABELLED) + 1
# This share of the crops comes from places with errors. A pixel is wrong if its probability is off
# by the second figure, and a place counts as no harder once the third share of it is wrong.
_HARD_SHARE, _ERROR, _MOST_ERRORS = 0.25, 0.3, 0.01


class Corpus:
    """Each folder is drawn from as often as the square root of its number of examples.

    Crops past an example's edge see its mirror image, so a field shrunk many times serves as
    the texture of a whole section.
    """

    def __init__(
        self,
        folders: Sequence[Sequence[Example]],
        device: torch.device,
        halvings: Sequence[float],
        fault_weight: float,
    ) -> None:
        """`halvings` says how often each size is drawn. A place with a real fault counts as
        `fault_weight` more places."""
        places, weights, strokes = [], [], []
        # Filled in place, since the pictures may take gigabytes. Halvings add under a third.
        room = sum(
            4 * (example.strokes.size + 4) // 3 + sum(example.strokes.shape) * 2
            for examples in folders
            for example in examples
        )
        pixels = torch.empty(room, _PLANES, dtype=torch.uint8)
        start = 0
        for examples in folders:
            for example in examples:
                inked = (example.labels["ink"] == YES).any()
                own = _INKED_HALVINGS if inked else halvings
                levels = list(islice(_levels(example), len(own)))
                shares = np.array(own[: len(levels)])
                if place := _stroke_place(levels[0]):
                    strokes.append((start, *levels[0].shape[:2], *place))
                for level, share in zip(levels, shares / shares.sum(), strict=True):
                    height, width = level.shape[:2]
                    centres = list(product(_centres(width), _centres(height)))
                    places += [(start, height, width, *centre) for centre in centres]
                    interest = [_interest(level, *centre, fault_weight) for centre in centres]
                    weights += [
                        share / math.sqrt(len(examples)) / len(centres) * i for i in interest
                    ]
                    pixels[start : start + height * width] = torch.from_numpy(level).flatten(0, 1)
                    start += height * width
        self._pixels = pixels[:start].to(device)
        self._places = torch.tensor(places, device=device)
        self._strokes = torch.tensor(strokes or places[:1], device=device)
        self._even = torch.tensor(weights, dtype=torch.float32, device=device) / sum(weights)
        self._ends = self._even.cumsum(0)
        self._errors = torch.zeros_like(self._even)

    @torch.no_grad()
    def favour_errors(
        self, draws: RandomDraws, find: Callable[[Tensor], Tensor], names: Sequence[str]
    ) -> None:
        """From now on, show more often the places where `find` disagrees with the labels.

        It gives a map for each of the names. Real blood, cartilage and dry pen are too rare to be
        learnt at their natural share.
        """
        upright = torch.zeros_like(draws.between(0, 1))
        # Places are looked at as often as they are shown, so a mended error is soon forgotten.
        for _ in range(math.ceil(_SEARCHED / draws.count)):
            drawn = self._drawn(draws)
            crops = self._sampled(draws, self._places[drawn], 0, upright + 1, upright)
            found = find(255 * crops[:, :3])
            labels = functional.avg_pool2d(
                crops[:, [3 + LABELLED.index(name) for name in names]],
                draws.side // found.shape[2],
            )
            wrong = ((found - labels).abs() > _ERROR) & ((labels - 0.5).abs() > 0.49)
            self._errors[drawn] = wrong.any(1).float().mean((1, 2))
        hard = self._even * self._errors.clamp_max(_MOST_ERRORS)
        hard = hard / hard.sum().clamp_min(1e-12)
        self._ends.copy_(torch.lerp(self._even, hard, _HARD_SHARE).cumsum(0))

    def crops(self, draws: RandomDraws) -> tuple[Tensor, Tensor]:
        """Light as a share of the glass's, and LABELLED: 1 for yes, 0 for no, a half for unsure."""
        # Left square to the grid, a crop keeps the grain and JPEG blocks of its source.
        turned = draws.sometimes(0.6)
        zoom = (
            draws.scale(0.7, 1.4) * torch.lerp(turned, draws.scale(0.3, 1), draws.sometimes(0.2))
        ).where(turned > 0, 1)
        angle = (draws.between(0, 4).floor() + turned * draws.between(0, 1)) * math.pi / 2
        crops = self._sampled(draws, self._places[self._drawn(draws)], draws.side / 2, zoom, angle)
        return crops[:, :3] * (255 / 240), crops[:, 3:]

    def strokes(self, draws: RandomDraws) -> Tensor:
        """The thickness of real strokes lifted off bare glass, up to several times enlarged."""
        rows = self._strokes[torch.randint(len(self._strokes), (draws.count,), device=draws.device)]
        zoom, angle = draws.scale(0.15, 1.3), draws.between(0, 2 * math.pi)
        return self._sampled(draws, rows, 90, zoom, angle, slice(-1, None)) * _THICKEST

    def _drawn(self, draws: RandomDraws) -> Tensor:
        # Unlike `multinomial`, this never waits for the GPU, so it can be recorded.
        return torch.searchsorted(self._ends, self._ends[-1] * draws.between(0, 1).flatten())

    def _sampled(
        self,
        draws: RandomDraws,
        rows: Tensor,
        stray: float,
        zoom: Tensor,
        angle: Tensor,
        planes: slice = slice(0, -1),
    ) -> Tensor:
        """A crop for each row, off its centre by up to `stray` of the crop's pixels."""
        start, height, width, x, y = rows[..., None, None].split(1, 1)
        along, across = draws.axes(angle)
        dx, dy = (zoom * draws.between(-stray, stray, 2)).floor().split(1, 1)
        x = _mirrored(x + dx + 0.5 + zoom * along * (1 - 2 * draws.sometimes(0.5)), width)
        y = _mirrored(y + dy + 0.5 + zoom * across, height)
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


def _centres(side: int) -> list[int]:
    count = math.ceil(side / _SPACING)
    return [int((index + 0.5) * side / count) for index in range(count)]


def _interest(level: np.ndarray, x: int, y: int, fault_weight: float) -> float:
    reach = _SPACING // 2
    labels = level[max(y - reach, 0) : y + reach : 2, max(x - reach, 0) : x + reach : 2, 3:-1] > 191
    shown = labels[..., :2].any(2).mean()
    return _GLASS_WEIGHT + min(3 * shown, 1) + fault_weight * labels[..., 2:].any()


def _mirrored(place: Tensor, side: Tensor) -> Tensor:
    last = side - 1.01
    return (last - (place.remainder(2 * last) - last).abs()).clamp_min(0)


def _levels(example: Example) -> Iterator[np.ndarray]:
    light = np.minimum(example.picture * (240 / example.glass), 255).round()
    strokes = np.minimum(example.strokes / _THICKEST, 1) * 255
    planes = [
        light.astype(np.uint8),
        *(example.labels[name] for name in LABELLED),
        strokes.astype(np.uint8),
    ]
    height, width = example.picture.shape[:2]
    shape = max(height, 2), max(width, 2)
    while True:
        planes = [resize(plane, shape) for plane in planes]
        yield np.dstack(planes)
        shape = shape[0] // 2, shape[1] // 2
        if min(shape) < _SMALLEST_SIDE:
            return


def _stroke_place(level: np.ndarray) -> tuple[int, int] | None:
    ys, xs = np.nonzero(level[..., -1] > 255 / _THICKEST / 2)
    return (int(xs[len(xs) // 2]), int(ys[len(ys) // 2])) if len(xs) else None
