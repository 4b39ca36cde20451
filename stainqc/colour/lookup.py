"""The compiled loops behind ColourTable. Importing this imports numba."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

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

    The two loops that every pixel goes through have no branch, which halves their time.
    """
    run = np.empty(_RUN, np.uint32)
    for start in range(0, source.size, 3 * _RUN):
        old, new = source[start : start + 3 * _RUN], target[start : start + 3 * _RUN]
        entries = run[: old.size // 3]
        for i in range(len(entries)):
            entries[i] = _entry(old[3 * i], old[3 * i + 1], old[3 * i + 2])
        while not _copy_out(memory, entries, new):
            for entry in entries:
                if not memory[entry]:
                    red = entry & 0xFF
                    green, blue = (entry >> 8) + red & 0xFF, (entry >> 16) + red & 0xFF
                    colour = _trilinear(words, side, cells[red], cells[green], cells[blue])
                    memory[entry] = colour | u(_KNOWN)


@numba.njit(cache=True, nogil=True)
def _copy_out(memory: np.ndarray, entries: np.ndarray, target: np.ndarray) -> bool:
    """Whether all were known. Each pixel's fourth byte is overwritten by the next pixel."""
    last = len(entries) - 1
    all_known = final = memory[entries[last]]
    for i in range(last):
        colour = memory[entries[i]]
        all_known &= colour
        _store_word(target, 3 * i, colour)  # type: ignore[call-arg]
    _store(target, last, final)
    return bool(all_known & _KNOWN)


@intrinsic
def _store_word(_: Any, target: Any, at: Any, word: Any) -> Any:
    """Four bytes at any offset of a byte array, which numba cannot otherwise write at once."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = context.make_array(signature.args[0])(context, builder, values[0]).data
        place = builder.bitcast(builder.gep(start, [values[1]]), values[2].type.as_pointer())
        builder.store(values[2], place, align=1)

    return numba.void(target, at, word), emit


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
