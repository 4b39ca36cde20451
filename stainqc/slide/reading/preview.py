"""A small picture of a whole source, at a bounded cost."""

import numpy as np

from stainqc.geometry import Box, Pixels
from stainqc.resizing import resize

from .source import Source, rescaled

_MAX_READ_PIXELS = 32_000_000
_SPOTS_A_SIDE, _SPOT_SIDE = 16, 32


def preview(source: Source, side: int) -> Pixels:
    """At most `side` long. With no small level it is a mosaic of spots, each in its place."""
    facts = source.facts
    for level in reversed(facts.levels):
        bounds = rescaled(facts.bounds, facts.levels[0], level)
        if max(bounds.shape) >= side / 2:
            break
    if bounds.width * bounds.height <= _MAX_READ_PIXELS:
        pixels = source.read(level, bounds)
    else:
        shares = (np.arange(_SPOTS_A_SIDE) + 0.5) / _SPOTS_A_SIDE
        xs = (bounds.x + shares * bounds.width).astype(int).tolist()
        ys = (bounds.y + shares * bounds.height).astype(int).tolist()
        rows = [[source.read(level, Box(x, y, _SPOT_SIDE, _SPOT_SIDE)) for x in xs] for y in ys]
        pixels = np.vstack([np.hstack(row) for row in rows])
    scale = min(side / max(pixels.shape[:2]), 1)
    height, width = (max(round(length * scale), 1) for length in pixels.shape[:2])
    return resize(pixels, (height, width))
