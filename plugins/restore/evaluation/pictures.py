"""The report's pictures: examples of each category, and the patches of the blind test."""

import base64
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import imagecodecs
import numpy as np

from stainqc import Box, Pixels, resize

from .measures import grid
from .trials import Field, Trial

BLIND_SIDE, BLIND_PATCHES = 500, 100

_EXAMPLE_SIDE = 400
_LEAST_INK = 0.5


def data_url(pixels: Pixels) -> str:
    jpeg = imagecodecs.jpeg8_encode(np.ascontiguousarray(pixels), level=88, subsampling="444")
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


@dataclass(frozen=True)
class Example:
    slide: str
    called_clean: float
    delta_e: float | None
    pictures: dict[str, str]

    @classmethod
    def of(cls, trial: Trial, called_clean: float, delta_e: float | None) -> Self:
        shown = {"inked": trial.inked, "restored": trial.restored}
        if trial.generated:
            shown["clean twin"] = trial.field.pixels
        side = min(_EXAMPLE_SIDE, trial.field.box.width)
        pictures = {name: data_url(resize(pixels, (side, side))) for name, pixels in shown.items()}
        return cls(trial.field.slide.name, called_clean, delta_e, pictures)


class BlindTest:
    """Collects restored and clean patches. No piece of tissue is shown twice."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        # Each place draws a lot, and only the lowest lots are kept, so memory is bounded.
        self._lots: dict[bool, dict[tuple[Path, Box], tuple[float, str]]] = {True: {}, False: {}}

    def add(self, item: Field | Trial) -> None:
        for restored, place, pixels in _candidates(item):
            lots, lot = self._lots[restored], self._random.random()
            if lot < lots.get(place, (1.0, ""))[0]:
                lots[place] = lot, data_url(pixels)
            if len(lots) > 2 * BLIND_PATCHES:
                del lots[max(lots, key=lots.__getitem__)]

    def patches(self) -> list[dict[str, str | bool]]:
        """As many restored as clean, in a random order."""
        restored, clean = (sorted(self._lots[kind].items(), key=_lot) for kind in (True, False))
        for each in range(BLIND_PATCHES // 2, -1, -1):
            first = dict(restored[:each])
            second = [(place, drawn) for place, drawn in clean if place not in first][:each]
            if len(first) == len(second) == each:
                break
        chosen = [(True, url) for _, url in first.values()]
        chosen += [(False, url) for _, (_, url) in second]
        self._random.shuffle(chosen)
        return [{"restored": kind, "picture": url} for kind, url in chosen]


def _lot(entry: tuple[object, tuple[float, str]]) -> float:
    return entry[1][0]


def _candidates(item: Field | Trial) -> Iterator[tuple[bool, tuple[Path, Box], Pixels]]:
    field = item if isinstance(item, Field) else item.field
    for window in grid(field.box, BLIND_SIDE):
        box = Box(
            field.box.x + window[1].start, field.box.y + window[0].start, BLIND_SIDE, BLIND_SIDE
        )
        if isinstance(item, Field):
            yield False, (field.slide, box), field.pixels[window]
        elif item.category != "opaque" and item.ink[window].mean() >= _LEAST_INK:
            yield True, (field.slide, box), item.restored[window]
