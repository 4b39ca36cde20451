"""The compiled loops behind ColourTable. Importing this imports numba."""

import numba
import numpy as np

# The three channels sit side by side in one 64-bit word, so one product weighs them all.
LANE_BITS = 21
WEIGHT_BITS = 4
_HALF = sum(1 << (3 * WEIGHT_BITS - 1 + lane * LANE_BITS) for lane in range(3))
# Set in every remembered colour, so that black differs from an empty entry.
_KNOWN = 1 << 24

# Unsigned indices spare numba its test for negative ones.
u = np.uint64


@numba.njit(cache=True, nogil=True)
def interpolate(
    source: np.ndarray, target: np.ndarray, words: np.ndarray, cells: np.ndarray, side: int
) -> None:
    """Looks up flat RGB bytes. `cells` holds each level's node, then its weight."""
    for pixel in range(source.size // 3):
        at = u(3 * pixel)
        red, green, blue = source[at], source[at + u(1)], source[at + u(2)]
        _store(target, at, _trilinear(words, side, cells[red], cells[green], cells[blue]))


@numba.njit(cache=True, nogil=True)
def recall(
    source: np.ndarray,
    target: np.ndarray,
    words: np.ndarray,
    cells: np.ndarray,
    side: int,
    memory: np.ndarray,
) -> None:
    """The same, interpolating each of the 256³ colours once. Racing threads write equal values."""
    for pixel in range(source.size // 3):
        at = u(3 * pixel)
        red, green, blue = source[at], source[at + u(1)], source[at + u(2)]
        entry = u(red) << u(16) | u(green) << u(8) | u(blue)
        colour = u(memory[entry])
        if not colour:
            colour = _trilinear(words, side, cells[red], cells[green], cells[blue]) | u(_KNOWN)
            memory[entry] = colour
        _store(target, at, colour)


@numba.njit(inline="always")
def _trilinear(words: np.ndarray, side: int, red: int, green: int, blue: int) -> np.uint64:
    bits, row, plane = u(WEIGHT_BITS), u(side), u(side * side)
    a = (u(red) >> bits) * plane + (u(green) >> bits) * row + (u(blue) >> bits)
    b, c, d = a + row, a + plane, a + plane + row
    near = _mix(_mix(words[a], words[a + u(1)], blue), _mix(words[b], words[b + u(1)], blue), green)
    far = _mix(_mix(words[c], words[c + u(1)], blue), _mix(words[d], words[d + u(1)], blue), green)
    word = (_mix(near, far, red) + u(_HALF)) >> u(3 * WEIGHT_BITS)
    return (
        word & u(0xFF)
        | word >> u(LANE_BITS - 8) & u(0xFF00)
        | word >> u(2 * LANE_BITS - 16) & u(0xFF0000)
    )


@numba.njit(inline="always")
def _mix(low: np.uint64, high: np.uint64, cell: int) -> np.uint64:
    return (low << u(WEIGHT_BITS)) + (high - low) * (u(cell) & u(2**WEIGHT_BITS - 1))


@numba.njit(inline="always")
def _store(target: np.ndarray, at: np.uint64, colour: np.uint64) -> None:
    target[at] = colour
    target[at + u(1)] = colour >> u(8)
    target[at + u(2)] = colour >> u(16)
