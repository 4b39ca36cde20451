"""Shrinking by four, in a fraction of OpenCV's time. Importing this imports numba."""

from collections.abc import Callable

import numba
import numpy as np

from stainqc.geometry import Pixels

# Unsigned indices spare numba its test for negative ones.
u = np.uint64


def quarter(pixels: Pixels) -> Pixels:
    """The mean of each 4 × 4 pixels. The sides must be multiples of 4."""
    return _shrunk(pixels, _average)


def every_fourth(pixels: Pixels) -> Pixels:
    """One of each 4 × 4 pixels."""
    return _shrunk(pixels, _sample)


def _shrunk(pixels: Pixels, loop: Callable[[np.ndarray, np.ndarray], None]) -> Pixels:
    height, width, _ = pixels.shape
    shrunk = np.empty((height // 4, width // 4, 3), np.uint8)
    rows = np.require(pixels, requirements=["C", "W"]).reshape(height, -1)
    loop(rows, shrunk.reshape(len(shrunk), -1))
    return shrunk


@numba.njit(cache=True, nogil=True)
def _average(rows: np.ndarray, shrunk: np.ndarray) -> None:
    """A mean is taken at every pixel, since loops with no stride use the vector units."""
    width = rows.shape[1]
    sums, means = np.zeros(width + 9, np.uint16), np.empty(width, np.uint8)
    second, third, fourth = sums[3:], sums[6:], sums[9:]
    for y in range(len(shrunk)):
        a, b, c, d = rows[4 * y], rows[4 * y + 1], rows[4 * y + 2], rows[4 * y + 3]
        for x in range(width):
            sums[x] = np.uint16(a[x]) + np.uint16(b[x]) + np.uint16(c[x]) + np.uint16(d[x])
        for x in range(width):
            means[x] = np.uint16(sums[x] + second[x] + third[x] + fourth[x] + np.uint16(8)) >> 4
        _pick(means, shrunk[y])


@numba.njit(cache=True, nogil=True)
def _sample(rows: np.ndarray, shrunk: np.ndarray) -> None:
    for y in range(len(shrunk)):
        _pick(rows[4 * y + 1], shrunk[y])


@numba.njit(inline="always")
def _pick(row: np.ndarray, line: np.ndarray) -> None:
    for x in range(len(line) // 3):
        for channel in range(3):
            line[u(3 * x + channel)] = row[u(12 * x + channel)]
