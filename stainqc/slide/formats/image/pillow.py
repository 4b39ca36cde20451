"""Pillow's readers without its limit on pixels, since we have our own.

That limit is one setting for the whole process, which may be a user's, so it is left as it is.
"""

import struct
from contextlib import suppress
from typing import IO

from PIL import Image, UnidentifiedImageError
from PIL.JpegImagePlugin import jpeg_factory
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, TiffImageFile


class _TiffOfAnySize(TiffImageFile):
    def load_prepare(self) -> None:
        # Pillow applies its limit only if it has to make the room itself.
        self.im = Image.new(self.mode, (self.tag_v2[IMAGEWIDTH], self.tag_v2[IMAGELENGTH]), None).im
        super().load_prepare()


def open_picture(file: IO[bytes]) -> Image.Image:
    """Like `Image.open`, for a PNG, JPEG or TIFF. Check its size before loading it."""
    for reader in (PngImageFile, jpeg_factory, _TiffOfAnySize):
        file.seek(0)
        with suppress(SyntaxError, IndexError, TypeError, struct.error):  # another format
            return reader(file)
    raise UnidentifiedImageError
