"""Exports write PNGs by the thousand."""

import numpy as np
from imagecodecs import PNG, png_encode


def quick_png(pixels: np.ndarray) -> bytes:
    """Two to four times as fast as trying each filter on each row, and hardly larger."""
    return bytes(png_encode(pixels, level=1, filter=PNG.FILTER.SUB, strategy=PNG.STRATEGY.RLE))
