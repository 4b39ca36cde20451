"""Whether a stored tile starts and ends as its codec's streams do."""

import os

JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
_JPEG_2000_START = b"\xff\x4f"
# Some writers pad a tile after its end marker.
PADDING_BYTES = 32


def is_delimited(descriptor: int, offset: int, size: int) -> bool:
    """For a codec without markers, all that can be told is that the start has been written."""
    start = os.pread(descriptor, min(size, 8), offset)
    if not start.startswith((JPEG_START, _JPEG_2000_START)):
        return any(start)
    tail = min(size, PADDING_BYTES)
    return JPEG_END in os.pread(descriptor, tail, offset + size - tail)
