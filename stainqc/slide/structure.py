"""Whether a file is all there, checked without decoding it.

A copy can have its final size from the start, and such a file opens without error.
"""

import os
import struct
from pathlib import Path

import numpy as np
import tifffile
from tifffile import COMPRESSION

from stainqc.errors import DamagedSlide, UnsupportedSlide

from .delimiters import JPEG_END, JPEG_START, PADDING_BYTES, count_unwritten, is_delimited
from .dicom import is_dicom, read_frames
from .limits import check_size, check_tiles
from .mirax import check_mirax
from .parts import MIRAX, named_parts, parts_of
from .vendor import FLUORESCENCE

_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PADDED_BLOCK_BYTES = 2**16
_PNG_START, _PNG_END = b"\x89PNG", b"IEND\xaeB`\x82"
_NDPI_FLUORESCENCE_TAG = 65434


def check_structure(path: Path) -> None:
    """Raises DamagedSlide if the file is cut short or has gaps, UnsupportedSlide past a limit."""
    _check_file(path)
    for part in named_parts(path):
        if not part.is_file():
            raise DamagedSlide(f"The slide is incomplete: {part.name} is missing.")
        if part.suffix.lower() == ".jpg":
            _check_file(part)
    if is_dicom(path):
        for part in parts_of(path):
            read_frames(part)
    if path.suffix.lower() == MIRAX:
        check_mirax(path)


def _check_file(path: Path) -> None:
    with path.open("rb") as file:
        head = file.read(16)
        if len(head) < 16:
            raise DamagedSlide(f"The file is truncated: it has only {len(head)} bytes.")
        if not any(head) and not any(file.read(4096)):
            raise DamagedSlide("The file is incomplete: its start was never written.")
        if head.startswith(_TIFF_MAGIC) and not is_dicom(path):
            _check_tiff(path, file.fileno())
        elif head.startswith((JPEG_START, _PNG_START)):
            # A decoder takes the zeros of an unwritten end for picture. Short padding is common.
            file.seek(max(os.fstat(file.fileno()).st_size - _PADDED_BLOCK_BYTES, 0))
            tail = file.read()
            if not any(tail[-PADDING_BYTES:]) and not tail.rstrip(b"\0").endswith(
                (JPEG_END, _PNG_END)
            ):
                raise DamagedSlide("The file is incomplete: its end was never written.")


def _check_tiff(path: Path, descriptor: int) -> None:
    try:
        with tifffile.TiffFile(path) as tiff:
            pages = [page.aspage() for page in tiff.pages]
            tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
            link = tiff.filehandle.read(tiff.tiff.offsetsize)
            # tifffile stops quietly at a directory that it cannot read.
            if not pages or any(link) or not all(page.tags for page in pages):
                raise DamagedSlide("The file is truncated: an image directory is missing.")
            if _is_fluorescence(pages):
                raise UnsupportedSlide(FLUORESCENCE)
            for page in pages:
                _check_page(page, descriptor)
    except (
        tifffile.TiffFileError,
        struct.error,
        ValueError,
        TypeError,
        LookupError,
        ArithmeticError,
    ) as error:
        raise DamagedSlide(
            "The file is truncated or corrupt: its image directories cannot be read."
        ) from error


def _is_fluorescence(pages: list[tifffile.TiffPage]) -> bool:
    """OpenSlide would show one channel of it in grey. A plain grey picture is let through."""
    first = pages[0]
    if first.is_ndpi:
        return bool(first.tags.valueof(_NDPI_FLUORESCENCE_TAG))
    channels = first.samplesperpixel > 2 or (len(pages) > 1 and pages[1].shape == first.shape)
    grey = first.photometric == tifffile.PHOTOMETRIC.MINISBLACK
    return grey and (first.bitspersample > 8 or channels)


def _check_page(page: tifffile.TiffPage, descriptor: int) -> None:
    check_size(page.imagewidth, page.imagelength)
    offsets, sizes = np.asarray(page.dataoffsets), np.asarray(page.databytecounts)
    tiled = "TileWidth" in page.tags
    if tiled:
        expected = int(np.prod(page.chunked))
        check_tiles(page.tilewidth, page.tilelength, expected)
        if not len(offsets) == len(sizes) == expected:
            raise DamagedSlide("The file is truncated: its list of tiles is cut short.")
        if page.index == 0 and not sizes.any():
            raise DamagedSlide("The file is incomplete: none of its tiles has been written.")
    stored = sizes > 0
    offsets, sizes = offsets[stored], sizes[stored]
    if beyond := int((offsets + sizes > os.fstat(descriptor).st_size).sum()):
        raise DamagedSlide(
            f"The file is truncated: {beyond:,} of {len(sizes):,} blocks of an image lie past "
            "its end."
        )
    spans = sorted(set(zip(offsets.tolist(), sizes.tolist(), strict=True)))
    if page.is_ndpi:  # its "tiles" are restart intervals of one long JPEG stream
        broken = 0
    elif page.compression != COMPRESSION.NONE:
        broken = sum(not is_delimited(descriptor, *span) for span in spans)
    elif page.samplesperpixel >= 3 and (tiled or page.index == 0):
        broken = count_unwritten(descriptor, spans, padded=tiled)
    else:
        broken = 0
    if broken:
        raise DamagedSlide(
            f"The file is incomplete or corrupt: {broken:,} of {len(sizes):,} blocks of an image "
            "are blank or cut short."
        )
