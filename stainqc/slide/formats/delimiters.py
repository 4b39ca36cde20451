"""Whether a stored block of pixels has been written, told from its two ends."""

import os
from collections.abc import Sequence

from stainqc.slide.jpeg import JPEG_END, JPEG_START

_JPEG_2000_START = b"\xff\x4f"
# Some writers pad a tile after its end marker.
PADDING_BYTES = 32
_RUN_BYTES = 2**16


def is_delimited(descriptor: int, offset: int, size: int) -> bool:
    """For a codec without markers, all that can be told is that the start has been written."""
    start = os.pread(descriptor, min(size, 8), offset)
    if not start.startswith((JPEG_START, _JPEG_2000_START)):
        return any(start)
    tail = min(size, PADDING_BYTES)
    return JPEG_END in os.pread(descriptor, tail, offset + size - tail)


def count_unwritten(descriptor: int, spans: Sequence[tuple[int, int]], *, padded: bool) -> int:
    """Uncompressed blocks that are zeros, which no lit slide gives. A picture all black is let be.

    A tile may be `padded` with zeros after the picture's edge, so only its start can tell.
    """

    def is_zero(offset: int, size: int, *, at_end: bool) -> bool:
        length = min(size, _RUN_BYTES)
        return not os.pread(descriptor, length, offset + at_end * (size - length)).strip(b"\0")

    starts = [is_zero(*span, at_end=False) for span in spans]
    if all(starts):
        return 0
    return sum(starts) or (0 if padded else int(is_zero(*spans[-1], at_end=True)))
