"""Whether a TIFF file is all there, checked without decoding it."""

import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from tifffile import COMPRESSION, TiffFile, TiffPage, TiffTag

from stainqc.errors import DamagedSlide, StainQCError, UnsupportedSlide
from stainqc.slide.formats.delimiters import PADDING_BYTES, count_unwritten, is_delimited
from stainqc.slide.reading.limits import check_size, check_tiles
from stainqc.slide.reading.unsupported import FLUORESCENCE, is_machine_fault

_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_NDPI_FLUORESCENCE_TAG = 65434
_DESCRIPTION_TAG = 270
_DIRECTORY_MISSING = "The file is truncated: an image directory is missing."


def is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in _MAGIC


@contextmanager
def opened_tiff(path: Path) -> Iterator[TiffFile]:
    """Whatever tifffile raises meanwhile on a broken file becomes DamagedSlide."""
    try:
        # OME-XML can name any other file on the machine, and tifffile would open it.
        with TiffFile(path, _multifile=False) as tiff:
            yield tiff
    except Exception as error:
        if isinstance(error, StainQCError) or is_machine_fault(error):
            raise
        raise DamagedSlide(
            "The file is truncated or corrupt: its image directories cannot be read."
        ) from error


def pages_of(tiff: TiffFile) -> list[TiffPage]:
    """Every image directory, each followed by its SubIFDs."""
    chain = [page.aspage() for page in tiff.pages]
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    # tifffile stops quietly at a directory that it cannot read.
    if not chain or any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise DamagedSlide(_DIRECTORY_MISSING)
    pages = []
    for page in chain:
        beneath = [sub.aspage() for sub in page.pages or ()]
        if len(beneath) < len(page.subifds or ()):
            raise DamagedSlide(_DIRECTORY_MISSING)
        pages += [page, *beneath]
    if not all(page.tags for page in pages):
        raise DamagedSlide(_DIRECTORY_MISSING)
    return pages


def check_vendor_tiff(path: Path) -> None:
    """For the formats whose levels OpenSlide picks out. Their labels are stored in strips."""
    with opened_tiff(path) as tiff:
        pages = pages_of(tiff)
        if tiff.is_ndpi and pages[0].tags.valueof(_NDPI_FLUORESCENCE_TAG):
            raise UnsupportedSlide(FLUORESCENCE)
        check_extents(tiff, pages)
        # The "tiles" of an NDPI file are restart intervals of one long JPEG stream.
        check_written(tiff, (page for page in pages if "TileWidth" in page.tags))


def check_extents(tiff: TiffFile, pages: list[TiffPage]) -> None:
    """Nothing may lie past the end of the file, not even a label: the copy is not finished."""
    for page in pages:
        check_size(page.imagewidth, page.imagelength)
        offsets, sizes = np.asarray(page.dataoffsets), np.asarray(page.databytecounts)
        if "TileWidth" in page.tags:
            expected = int(np.prod(page.chunked))
            check_tiles(page.tilewidth, page.tilelength, expected)
            if not len(offsets) == len(sizes) == expected:
                raise DamagedSlide("The file is truncated: its list of tiles is cut short.")
        if beyond := int(((offsets + sizes > tiff.filehandle.size) & (sizes > 0)).sum()):
            raise DamagedSlide(
                f"The file is truncated: {beyond:,} of {len(sizes):,} blocks of an image lie past "
                "its end."
            )
    if not tiff.is_ndpi and _lacks_its_end(tiff, pages[0]):
        raise DamagedSlide("The file is truncated: its description is cut short.")


def check_written(tiff: TiffFile, pages: Iterable[TiffPage]) -> None:
    """Only for the scan's pages: a label is often blanked on purpose, to hide the patient."""
    descriptor = tiff.filehandle.fileno()
    for number, page in enumerate(pages):
        listed = zip(page.dataoffsets, page.databytecounts, strict=True)
        spans = sorted({(offset, size) for offset, size in listed if size > 0})
        if not spans and number == 0:
            raise DamagedSlide("The file is incomplete: none of its tiles has been written.")
        if page.compression != COMPRESSION.NONE:
            broken = sum(not is_delimited(descriptor, *span) for span in spans)
        elif page.samplesperpixel >= 3:
            broken = count_unwritten(descriptor, spans, padded=page.is_tiled)
        else:
            broken = 0
        if broken:
            raise DamagedSlide(
                f"The file is incomplete or corrupt: {broken:,} of {len(spans):,} blocks of an "
                "image are blank or cut short."
            )


def _lacks_its_end(tiff: TiffFile, page: TiffPage) -> bool:
    """OME-XML is written last. Without it, tifffile would quietly read a plain TIFF."""
    file, layout = tiff.filehandle, tiff.tiff
    file.seek(page.offset)
    (count,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
    for number in range(count):
        at = page.offset + layout.tagnosize + number * layout.tagsize
        tag = TiffTag.fromfile(tiff, offset=at, validate=False)
        if tag.code == _DESCRIPTION_TAG and tag.count > PADDING_BYTES:
            spare = file.size - tag.valueoffset - tag.count
            tail = os.pread(file.fileno(), PADDING_BYTES, file.size - PADDING_BYTES)
            return spare < 0 or (spare < PADDING_BYTES and not any(tail))
    return False
