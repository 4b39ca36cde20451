"""Whether a file is all there, checked without decoding it.

A copy can have its final size from the start, and such a file opens without error.
"""

import os
import struct
from pathlib import Path

from stainqc.errors import DamagedSlide
from stainqc.slide.jpeg import JPEG_END, JPEG_START

from .delimiters import PADDING_BYTES

_PADDED_BLOCK_BYTES = 2**16
_PNG_START, _PNG_END = b"\x89PNG", b"IEND\xaeB`\x82"
_SQLITE_START = b"SQLite format 3\0"
_SQLITE_SIZE = struct.Struct(">16xH10xI")


def check_file(path: Path) -> None:
    """What can be told of any file from its two ends. Each reader checks its format's inside."""
    with path.open("rb") as file:
        head, size = file.read(_SQLITE_SIZE.size), os.fstat(file.fileno()).st_size
        if len(head) < 16:
            raise DamagedSlide(f"The file is truncated: it has only {len(head)} bytes.")
        if not any(head) and not any(file.read(4096)):
            raise DamagedSlide("The file is incomplete: its start was never written.")
        if head.startswith((JPEG_START, _PNG_START)):
            # A decoder takes the zeros of an unwritten end for picture. Short padding is common.
            file.seek(max(size - _PADDED_BLOCK_BYTES, 0))
            tail = file.read()
            if not any(tail[-PADDING_BYTES:]) and not tail.rstrip(b"\0").endswith(
                (JPEG_END, _PNG_END)
            ):
                raise DamagedSlide("The file is incomplete: its end was never written.")
        elif head.startswith(_SQLITE_START):  # a Sakura slide
            page_bytes, pages = _SQLITE_SIZE.unpack(head.ljust(_SQLITE_SIZE.size, b"\xff"))
            if size < pages * (2**16 if page_bytes == 1 else page_bytes):
                raise DamagedSlide("The file is truncated: it is shorter than its header says.")
