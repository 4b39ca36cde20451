"""Fields of ink-free tissue from one slide, which a stain is measured and fitted on."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from stainqc.errors import UsageError
from stainqc.geometry import Box, Pixels

from ..density import grey, optical_density
from ..glass import find_glass
from .nuclei import nuclei_among, nucleus_score
from .palette import Palette

FIELD_SIDE = 128
MAX_FIELDS = 128
_MAX_COLOURS = 2**15
# Of so few, at least every third pixel each way is sampled, so glass hides no scrap of tissue.
_FEW_FIELDS = 16
# A field shows stain if some pixel passes less than this share of the glass's light.
_STAINED = 0.94
# Darker than any stain: the padding of a patch, or an unscanned area read without its alpha.
_BLACK = 8

Images = np.ndarray | Iterable[np.ndarray]
"""One H × W × 3 image, an N × H × W × 3 batch, or images of any sizes; all uint8 RGB."""

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Field:
    pixels: Pixels
    usable: NDArray[np.bool_]
    """Which pixels are tissue with no ink on it."""
    box: Box
    """Where it lies on its slide or image."""


class Sample(Palette):
    """A palette that still has its fields. `glass` is looked for in them if it is not given."""

    def __init__(
        self, fields: Sequence[Field], mpp: float | None = None, glass: np.ndarray | None = None
    ) -> None:
        self.fields = fields
        usable = sum(np.count_nonzero(field.usable) for field in fields)
        self._step = max(round(math.sqrt(usable / _MAX_COLOURS)), 1)
        colours = self._gather([field.pixels for field in fields]).reshape(-1, 3)
        self._lit = np.flatnonzero(
            self._gather([f.usable for f in fields]) & (grey(colours) > _BLACK)
        )
        self.all_colours = colours.take(self._lit, 0)
        """The sampled colours before glass and other dyes are left out."""
        super().__init__(self.all_colours, find_glass(colours) if glass is None else glass, mpp)

    @classmethod
    def of_images(
        cls, images: Images, mpp: float | None = None, mask: Images | None = None
    ) -> Self:
        """`mask` has the images' shape less their channels, and is true on pixels to fit on."""
        pictures = checked_images(images)
        if mask is None:
            masks = [np.broadcast_to(True, picture.shape[:2]) for picture in pictures]
        else:
            single = isinstance(mask, np.ndarray) and mask.ndim == 2
            masks = [np.asarray(one, bool) for one in ([mask] if single else mask)]
        if [one.shape for one in masks] != [picture.shape[:2] for picture in pictures]:
            raise UsageError("The mask must have the height and width of the pixels.")
        fields = []
        for picture, usable in zip(pictures, masks, strict=True):
            whole = Box(0, 0, picture.shape[1], picture.shape[0])
            for box in (tile & whole for tile in whole.tiles(FIELD_SIDE)):
                part = box.within(whole)
                if mask is None or usable[part].any():
                    fields.append(Field(picture[part], usable[part], box))
        if len(fields) > _FEW_FIELDS:
            # A large image may be mostly glass, which would use up the fields and the colours.
            glass, stained = _glass_and_stained(fields)
            if len(fields) > MAX_FIELDS or 0 < len(stained) < len(fields) / 2:
                return cls(spread(stained, MAX_FIELDS), mpp, glass)
        return cls(fields, mpp)

    @cached_property
    def nuclear(self) -> NDArray[np.bool_]:
        scores = self._gather([nucleus_score(field.pixels, self.mpp) for field in self.fields])
        return nuclei_among(scores[self._lit][self.kept])

    def stained_in(self, field: Field) -> int:
        """How many of the field's sampled pixels are usable and not glass."""
        sampled = np.s_[:: self._step, :: self._step]
        strength = grey(optical_density(field.pixels[sampled][field.usable[sampled]], self.glass))
        return int(np.count_nonzero(strength > self.faintest))

    def _gather(self, maps: Sequence[np.ndarray]) -> np.ndarray:
        parts = [values[:: self._step, :: self._step] for values in maps]
        flat = [part.reshape(-1, *part.shape[2:]) for part in parts]
        return np.concatenate(flat) if flat else np.zeros(0, np.uint8)


def spread(items: Sequence[T], most: int) -> list[T]:
    """One item from each of `most` equal runs, at places that do not line up in a raster."""
    if len(items) <= most:
        return list(items)
    edges = np.arange(most + 1) * len(items) // most
    picks = np.random.default_rng(0).integers(edges[:-1], edges[1:])
    return [items[index] for index in picks]


def checked_images(images: Images) -> list[Pixels]:
    single = isinstance(images, np.ndarray) and images.ndim != 4
    if not isinstance(images, Iterable) or isinstance(images, str):
        raise UsageError(f"Pixels must be a numpy array, not {type(images).__name__}.")
    pictures = [np.asarray(picture) for picture in ([images] if single else images)]
    for picture in pictures:
        if picture.dtype != np.uint8 or picture.ndim != 3 or picture.shape[2] != 3:
            raise UsageError(
                "Pixels must be uint8 RGB, height × width × 3, "
                f"not {picture.dtype} of shape {picture.shape}."
            )
    return pictures


def _glass_and_stained(fields: Sequence[Field]) -> tuple[np.ndarray, list[Field]]:
    """The colour of the glass and the fields that show anything else, from a glimpse of each."""
    glimpses = [field.pixels[::16, ::16].reshape(-1, 3) for field in fields]
    colours, starts = np.concatenate(glimpses), np.cumsum([0, *map(len, glimpses[:-1])])
    glass, darkest = find_glass(colours), np.minimum.reduceat(grey(colours), starts)
    return glass, list(itertools.compress(fields, darkest < _STAINED * glass.mean()))
