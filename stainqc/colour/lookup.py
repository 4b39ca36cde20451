"""The compiled loops behind ColourTable. Importing this imports numba."""

import numba
import numpy as np

# The three channels sit side by side in one 64-bit word, so one product weighs them all.
LANE_BITS = 21
WEIGHT_BITS = 4
_HALF = sum(1 << (3 * WEIGHT_BITS - 1 + lane * LANE_BITS) for lane in range(3))
# Set in every remembered colour, so that black differs from an empty entry.
_KNOWN = 1 << 24
# Pixels at a time: few enough to stay in the nearest cache.
_RUN = 1024

# Unsigned indices spare numba its test for negative ones.
u = np.uint64


@numba.njit(cache=True, nogil=True)
def interpolate(
    source: np.ndarray, target: np.ndarray, words: np.ndarray, cells: np.ndarray, side: int
) -> None:
    """Looks up flat RGB bytes. `cells` holds each level's node, then its weight."""
    for pixel in range(source.size // 3):
        red, green, blue = source[3 * pixel], source[3 * pixel + 1], source[3 * pixel + 2]
        _store(target, pixel, _trilinear(words, side, cells[red], cells[green], cells[blue]))


@numba.njit(cache=True, nogil=True)
def recall(
    source: np.ndarray,
    target: np.ndarray,
    words: np.ndarray,
    cells: np.ndarray,
    side: int,
    memory: np.ndarray,
) -> None:
    """The same, interpolating each of the 256³ colours once. Racing threads write equal values.

    Each step has its own loop without a branch, so that the compiler can vectorize it.
    """
    entries, colours = np.empty(_RUN, np.uint32), np.empty(_RUN, np.uint32)
    for start in range(0, source.size, 3 * _RUN):
        old, new = source[start : start + 3 * _RUN], target[start : start + 3 * _RUN]
        count = old.size // 3
        for i in range(count):
            entries[i] = _entry(old[3 * i], old[3 * i + 1], old[3 * i + 2])
        all_known = np.uint32(_KNOWN)
        for i in range(count):
            colours[i] = memory[entries[i]]
            all_known &= colours[i]
        for i in range(0 if all_known else count):
            if not colours[i]:
                red, green, blue = cells[old[3 * i]], cells[old[3 * i + 1]], cells[old[3 * i + 2]]
                colour = _trilinear(words, side, red, green, blue) | u(_KNOWN)
                colours[i] = memory[entries[i]] = colour
        for i in range(count):
            _store(new, i, colours[i])


@numba.njit(inline="always")
def _entry(red: int, green: int, blue: int) -> int:
    """Neighbouring pixels differ mostly in brightness, so those colours share a cache line."""
    return red | (green - red & 0xFF) << 8 | (blue - red & 0xFF) << 16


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
def _store(target: np.ndarray, pixel: int, colour: np.unsignedinteger) -> None:
    target[3 * pixel] = colour
    target[3 * pixel + 1] = colour >> np.uint32(8)
    target[3 * pixel + 2] = colour >> np.uint32(16)
