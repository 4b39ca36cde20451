"""Which reader takes a file."""

from pathlib import Path

from stainqc.slide.formats.dicom.reader import DicomReader
from stainqc.slide.formats.image.reader import PlainReader
from stainqc.slide.formats.tiff.reader import TiffReader
from stainqc.slide.formats.vendor.reader import VendorReader
from stainqc.slide.reading.reader import Reader, added_readers
from stainqc.slide.reading.unsupported import FOREIGN_FORMATS, unknown_format

# The last takes whatever is left, and says so if it is no picture.
BUILT_IN: tuple[Reader, ...] = (DicomReader(), TiffReader(), VendorReader(), PlainReader())


def all_readers() -> tuple[Reader, ...]:
    """A plugin's come first, so that it can take over the files that ours refuse."""
    return (*added_readers(), *BUILT_IN)


def reader_of(path: Path) -> Reader:
    # A VSI file would pass for a TIFF, but holds only side pictures. Its scan lies beside it.
    readers = added_readers() if path.suffix.lower() in FOREIGN_FORMATS else all_readers()
    for reader in readers:
        if reader.recognises(path):
            return reader
    raise unknown_format(path)
