"""What stain a sample shows, by a network that sees a column of its tiles."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from stainqc.geometry import Pixels
from stainqc.inference.backends import open_on_cpu
from stainqc.inference.model import Model

from ..glass import GLASS
from .kinds import StainKind
from .sample import Field, Sample, spread

STAIN_MODEL = Path(__file__).with_name("stain.onnx")

_SIDE, _TILES = 64, 32
# Finer fields are halved: a tile then holds several cells and what lies between them.
_HALVED_UNDER_MPP = 0.7
# A tile counts if its darkest part has this share of the darkness of the best tiles'.
# So the few cells of a cytospin are not outvoted by the glass between them.
_LEAST_DARKNESS, _BEST_PERCENTILE = 0.4, 95


def stain_probabilities(sample: Sample, model: Model | None = None) -> dict[StainKind, float]:
    """The sample must have a field. Without `model`, the shipped one runs on the CPU."""
    model = model or open_on_cpu(STAIN_MODEL)
    column = stained_tiles(sample).reshape(1, -1, _SIDE, 3).transpose(0, 3, 1, 2)
    (probabilities,) = model.run(np.ascontiguousarray(column, np.float32) / 255)
    kinds = map(StainKind, model.metadata["stains"].split(","))
    return dict(zip(kinds, probabilities[0].tolist(), strict=True))


def why_not_he(sample: Sample) -> str | None:
    """For pixels that a person offers as H&E, which are refused only if that is unlikely."""
    if sample.is_empty:
        return None
    others = stain_probabilities(sample)
    if others.pop(StainKind.HE) >= 0.5:
        return None
    return f"the stain is not H&E (it looks like {max(others, key=others.__getitem__).phrase})"


def stained_tiles(sample: Sample, most: int = _TILES) -> Pixels:
    """N × 64 × 64 × 3 under a white lamp, with glass in place of all that is not usable."""
    halved = sample.mpp is not None and sample.mpp < _HALVED_UNDER_MPP
    height, width = np.max([field.usable.shape for field in sample.fields], axis=0)
    bare = np.tile(sample.glass.round().astype(np.uint8), (height, width, 1))
    tiles = [tile for field in sample.fields for tile in _tiles(field, bare, halved)]
    darkness = np.maximum(1 - np.array([_darkest(tile) for tile in tiles]) / sample.glass.mean(), 0)
    least = _LEAST_DARKNESS * np.percentile(darkness, _BEST_PERCENTILE)
    chosen = np.stack(
        [tiles[index] for index in spread(np.flatnonzero(darkness >= least).tolist(), most)]
    )
    levels = np.minimum(np.arange(256)[:, None, None] * (GLASS / sample.glass) + 0.5, 255)
    return cv2.LUT(chosen.reshape(-1, _SIDE, 3), levels.astype(np.uint8)).reshape(chosen.shape)


def _tiles(field: Field, bare: Pixels, halved: bool) -> Iterator[Pixels]:
    # Black is the padding of a patch, or an area that was not scanned.
    shown = field.usable & (cv2.inRange(field.pixels, (0, 0, 0), (0, 0, 0)) == 0)
    height, width = shown.shape
    pixels = cv2.copyTo(field.pixels, shown.view(np.uint8), bare[:height, :width].copy())
    if halved and min(pixels.shape[:2]) > 1:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    height, width = pixels.shape[:2]
    pixels = cv2.copyMakeBorder(pixels, 0, -height % _SIDE, 0, -width % _SIDE, cv2.BORDER_REFLECT)
    # A sliver that is left over would be mostly its own mirror image.
    for top in range(0, max(height - _SIDE // 2, 1), _SIDE):
        for left in range(0, max(width - _SIDE // 2, 1), _SIDE):
            yield pixels[top : top + _SIDE, left : left + _SIDE]


def _darkest(tile: Pixels) -> int:
    """The level of the darkest spot that is as large as a small nucleus."""
    return int(cv2.blur(cv2.cvtColor(tile, cv2.COLOR_RGB2GRAY), (5, 5)).min())
