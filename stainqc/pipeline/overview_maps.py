"""Runs a segmentation model over a scan's overview."""

import numpy as np
from numpy.typing import NDArray

from stainqc.errors import UsageError
from stainqc.geometry import Box, Pixels
from stainqc.inference.model import Model
from stainqc.slide.resize import resize

from .scan import Scan

# Finer than this, one stroke is wider than all that the network sees.
_FINEST_MPP = 2.0
_SMALLEST_SIDE = 192
# Blocks bound the memory. Both are multiples of the network's stride, so blocks join exactly.
_BLOCK, _CONTEXT = 1536, 160
_STRIDE = 32


def working_picture(scan: Scan) -> tuple[Pixels, float]:
    """The picture that tissue and ink are found on, and its nominal micrometres a pixel."""
    picture = scan.overview()
    height, width = picture.shape[:2]
    mpp = scan.slide.nominal_mpp * max(scan.slide.box.shape) / max(height, width)
    shrink = max(min(_FINEST_MPP / mpp, max(height, width) / _SMALLEST_SIDE), 1)
    shape = max(round(height / shrink), 1), max(round(width / shrink), 1)
    return resize(picture, shape), mpp * shrink


def likelihoods(model: Model, picture: Pixels, *names: str) -> NDArray[np.float32]:
    """One map from 0 to 1 for each name, at the picture's size."""
    known = model.metadata.get("maps", "").split(",")
    if missing := [name for name in names if name not in known]:
        raise UsageError(
            f"The chosen model does not find {missing[0]}. "
            f"Choose one made by `stainqc train {names[0]}`."
        )
    wanted = [known.index(name) for name in names]
    whole = Box(0, 0, picture.shape[1], picture.shape[0])
    maps = np.empty((len(names), *whole.shape), np.float32)
    for tile in whole.tiles(_BLOCK):
        core, seen = tile & whole, tile.grown(_CONTEXT) & whole
        spare = (0, -seen.height % _STRIDE), (0, -seen.width % _STRIDE), (0, 0)
        block = np.pad(picture[seen.within(whole)], spare, "symmetric")
        found = model.run(np.ascontiguousarray(block.transpose(2, 0, 1)[None], np.float32))[0][0]
        maps[:, *core.within(whole)] = found[wanted, *core.within(seen)]
    return maps
