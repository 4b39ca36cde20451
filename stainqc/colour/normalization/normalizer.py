"""What a normalization method implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeAlias

import numpy as np

from stainqc.errors import NotApplicable
from stainqc.geometry import Box, Pixels
from stainqc.inference.suitability import check_model

from ..density import Colours
from ..stain.palette import Palette
from ..stain.sample import Sample, spread
from ..table import ColourTable, to_pixels
from .distil import distil
from .guard import Guard
from .soundness import why_unfit
from .template import Template

if TYPE_CHECKING:
    from stainqc.inference.model import Model

DEFAULT_METHOD = "bejnordi"
MAX_GAIN = 5.0
"""The palest scanners need about 4. Beyond that, mostly noise is amplified."""

ColourMap: TypeAlias = Callable[[Colours], np.ndarray]

# What a network is run on to make its table, and the blocks that bound its memory in full.
_DISTILLED_FIELDS = 12
_BLOCK = 512
# Of the stain in the fullest field. Glass and slivers show nothing of what it does to tissue.
_LEAST_STAIN_SHARE = 0.25


class Normalizer(ABC):
    """A method. Give it a name and `mapping`, and return it from `stainqc_normalizers`."""

    name: ClassVar[str]
    needs_he: ClassVar[bool] = True
    """Whether other stains are kept from it."""

    def __init__(self, template: Template | None = None, max_gain: float = MAX_GAIN) -> None:
        self.template = template or Template.load()
        self.max_gain = max_gain

    @abstractmethod
    def mapping(self, sample: Sample, target: Palette) -> ColourMap:
        """A function from the slide's colours to the target's. It may raise NotApplicable."""

    def fit(self, sample: Sample) -> ColourTable:
        """The guarded mapping as a table. Raises NotApplicable if the slide is best left alone."""
        if cause := why_unfit(sample):
            raise NotApplicable(cause)
        mapping = self.mapping(sample, self.template.at(sample.mpp))
        guard = Guard(sample, self.max_gain)
        return ColourTable.of(lambda colours: guard(colours, mapping(colours)))

    def capped(self, gain: np.ndarray) -> np.ndarray:
        return np.clip(gain, 1 / self.max_gain, self.max_gain)


class ContextNormalizer(Normalizer):
    """A network that also uses a pixel's surroundings. Its look is the one it was trained to."""

    shipped_model: ClassVar[Path]
    margin: ClassVar[int]
    """How far, in pixels, the network looks."""
    stride: ClassVar[int]
    """The network is given blocks whose corners lie on a grid of this step."""

    def __init__(self, model: "Model", max_gain: float = MAX_GAIN) -> None:
        super().__init__(max_gain=max_gain)
        self.model = model

    @classmethod
    def check(cls, model: Path | None) -> None:
        """Raises UsageError unless this file can take the shipped model's place."""
        check_model(model, cls.shipped_model, normalizer=cls.name)

    @abstractmethod
    def predict(self, pixels: Pixels, palette: Palette) -> np.ndarray:
        """The network's colours, 0 to 255, for a block of the slide that has this palette."""

    def mapping(self, sample: Sample, target: Palette) -> ColourMap:
        counts = [sample.stained_in(field) for field in sample.fields]
        least = _LEAST_STAIN_SHARE * max(counts)
        fields = [one for one, count in zip(sample.fields, counts, strict=True) if count > least]
        before, after = [], []
        for field in spread(fields, _DISTILLED_FIELDS):
            before.append(field.pixels[field.usable])
            after.append(self._aligned(field.pixels, 0, 0, sample)[field.usable])
        return distil(np.concatenate(before), np.concatenate(after), sample.glass)

    def in_full(self, pixels: Pixels, palette: Palette, x: int = 0, y: int = 0) -> Pixels:
        """The guarded network on every pixel. `x` and `y` place the pixels on their slide."""
        guard, result = Guard(palette, self.max_gain), np.empty_like(pixels)
        whole = Box(0, 0, pixels.shape[1], pixels.shape[0])
        # A renderer's block with its margin is not worth splitting.
        side = _BLOCK if pixels.size > 3 * (1.5 * _BLOCK) ** 2 else max(*whole.shape, 1)
        for block in (tile & whole for tile in whole.tiles(side)):
            padded = block.grown(self.margin) & whole
            mapped = self._aligned(
                pixels[padded.within(whole)], x + padded.x, y + padded.y, palette
            )
            colours = pixels[block.within(whole)].reshape(-1, 3).astype(np.float32)
            guarded = guard(colours, mapped[block.within(padded)].reshape(-1, 3))
            result[block.within(whole)] = to_pixels(guarded).reshape(*block.shape, 3)
        return result

    def _aligned(self, pixels: Pixels, x: int, y: int, palette: Palette) -> np.ndarray:
        """Strided layers see a pixel the same way in every block only if all share one grid."""
        (height, width), left, top = pixels.shape[:2], x % self.stride, y % self.stride
        edges = (top, -(top + height) % self.stride), (left, -(left + width) % self.stride), (0, 0)
        mapped = self.predict(np.pad(pixels, edges, "symmetric"), palette)
        return mapped[top : top + height, left : left + width]
