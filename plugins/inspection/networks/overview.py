"""Runs a segmentation model over a scan's overview."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc import Box, Model, Pixels, Scan, resize

from ..lighting import balanced
from .hidden_tissue import settle_hidden_tissue
from .tiles import has_high_power

# Most folds are under 50 µm wide, so a small scan is read finer, up to this many pixels.
_OVERVIEW_MPPS, _CHEAP_PIXELS = (8.0, 16.0), 700_000
# Finer than this, one stroke is wider than all that the network sees.
_FINEST_MPP = 2.0
_SMALLEST_SIDE = 192
# Blocks bound the memory. These are multiples of the network's stride, so blocks join exactly.
_BLOCK, _CONTEXT = (1344, 1024), 128
_STRIDE = 32


@dataclass(frozen=True, eq=False)
class OverviewMaps:
    picture: Pixels
    """The overview, made coarser if it shows a close field, and with its glass white."""
    mpp: float
    """Its nominal micrometres a pixel."""
    probabilities: Mapping[str, NDArray[np.uint8]]
    """The probability of each of the model's maps, from 0 to 255. Stages share them."""


_found = WeakKeyDictionary[Scan, dict[tuple[Path, tuple[int, ...]], OverviewMaps]]()


def overview_maps(scan: Scan, path: Path, finest_mpp: float = _FINEST_MPP) -> OverviewMaps:
    """What a model finds on a scan. Stages with the same model share one run."""
    model, found = scan.model(path), _found.setdefault(scan.whole, {})
    picture, mpp = _working_picture(scan, finest_mpp)
    if (key := (path, picture.shape)) not in found:
        picture = balanced(scan, picture)
        probabilities = _probabilities(model, picture)
        if {"tissue", "ink", "opaque"} <= probabilities.keys():
            settle_hidden_tissue(picture, probabilities)
        unscanned = scan.slide.unscanned()
        for plane in probabilities.values():
            if unscanned:
                plane[unscanned.resized(picture.shape).pixels] = 0
            plane.flags.writeable = False
        found[key] = OverviewMaps(picture, mpp, probabilities)
    return found[key]


def _working_picture(scan: Scan, finest_mpp: float) -> tuple[Pixels, float]:
    area_um2 = scan.slide.width * scan.slide.height * scan.slide.nominal_mpp**2
    cheap_mpp = float(np.clip(math.sqrt(area_um2 / _CHEAP_PIXELS), *_OVERVIEW_MPPS))
    picture = scan.overview(cheap_mpp) if has_high_power(scan) else scan.overview()
    height, width = picture.shape[:2]
    mpp = scan.slide.nominal_mpp * max(scan.slide.box.shape) / max(height, width)
    shrink = max(min(finest_mpp / mpp, max(height, width) / _SMALLEST_SIDE), 1)
    shape = max(round(height / shrink), 1), max(round(width / shrink), 1)
    return resize(picture, shape), mpp * shrink


def _probabilities(model: Model, picture: Pixels) -> dict[str, NDArray[np.uint8]]:
    whole = Box(0, 0, picture.shape[1], picture.shape[0])
    probabilities = {
        name: np.empty(whole.shape, np.uint8) for name in model.metadata["maps"].split(",")
    }
    for tile in whole.tiles(*_BLOCK):
        core, seen = tile & whole, tile.grown(_CONTEXT) & whole
        spare = (0, -seen.height % _STRIDE), (0, -seen.width % _STRIDE), (0, 0)
        block = np.pad(picture[seen.within(whole)], spare, "symmetric")
        found = model.run(np.ascontiguousarray(block.transpose(2, 0, 1)[None], np.float32))[0][0]
        for plane, likelihood in zip(probabilities.values(), found, strict=True):
            plane[core.within(whole)] = cv2.convertScaleAbs(
                likelihood[core.within(seen)], alpha=255
            )
    return probabilities
