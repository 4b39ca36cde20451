"""The pyramid's shrinking loop, in a third of OpenCV's time. Importing this imports numba."""

import numba
import numpy as np

from stainqc.geometry import Pixels

# Unsigned indices spare numba its test for negative ones.
u = np.uint64


def quarter(pixels: Pixels) -> Pixels:
    """The mean of each 4 × 4 pixels. The sides must be multiples of 4."""
    height, width, _ = pixels.shape
    shrunk = np.empty((height // 4, width // 4, 3), np.uint8)
    rows = np.require(pixels, requirements=["C", "W"]).reshape(height, -1)
    _average(rows, shrunk.reshape(len(shrunk), -1))
    return shrunk


@numba.njit(cache=True, nogil=True)
def _average(rows: np.ndarray, shrunk: np.ndarray) -> None:
    sums = np.empty(rows.shape[1], np.uint16)
    for y in range(len(shrunk)):
        a, b, c, d, line = rows[4 * y], rows[4 * y + 1], rows[4 * y + 2], rows[4 * y + 3], shrunk[y]
        for x in range(len(sums)):
            sums[x] = np.uint16(a[x]) + np.uint16(b[x]) + np.uint16(c[x]) + np.uint16(d[x])
        for x in range(len(line) // 3):
            for channel in range(3):
                at = u(12 * x + channel)
                total = sums[at] + sums[at + u(3)] + sums[at + u(6)] + sums[at + u(9)]
                line[u(3 * x + channel)] = (total + 8) >> 4
