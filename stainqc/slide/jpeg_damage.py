"""Finds spoilt pixel data in a plain JPEG, which Pillow passes over."""

import re

import simplejpeg

from .jpeg import JPEG_END

_SCAN_START = b"\xff\xda"
_SEGMENT = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_FLAW = re.compile(r"Corrupt JPEG data: (?:(\d+) extraneous bytes before marker 0x(..))?.*")
# Cameras leave a few stray bytes between segments, which is no harm. A spoilt picture leaves many.
_MAX_STRAY_BYTES = 99
_RESTARTS = range(0xD0, 0xD8)
# The decoder reads this far ahead, and so counts less padding than there is.
_READ_AHEAD = 16


def corruption(image: bytes) -> str | None:
    """What the decoder says is wrong, if that harms the picture."""
    try:
        simplejpeg.decode_jpeg(_with_tidy_header(image), "gray", min_height=1, min_width=1)
    except ValueError as error:
        flaw = _FLAW.search(str(error))
        if flaw and not (flaw[1] and _is_harmless(image, int(flaw[1]), int(flaw[2], 16))):
            return flaw[0]
    return None


def _with_tidy_header(image: bytes) -> bytes:
    """The decoder stops at its first warning, so a stray byte here would hide all later flaws."""
    segments, at = [image[:2]], 2
    while (found := _SEGMENT.search(image, at)) and found[0] != _SCAN_START:
        at = found.end() + int.from_bytes(image[found.end() : found.end() + 2])
        segments.append(image[found.start() : at])
    return b"".join([*segments, image[found.start() :]]) if found else image


def _is_harmless(image: bytes, spare_bytes: int, before_marker: int) -> bool:
    if spare_bytes <= _MAX_STRAY_BYTES:
        return before_marker not in _RESTARTS
    # More zeros than were spare means that the decoder took some for picture.
    padding = bytes(spare_bytes) + JPEG_END
    return padding in image and bytes(_READ_AHEAD) + padding not in image
