"""A picture that has no tiles, and so is held in memory."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from stainqc.errors import DamagedSlide, UnsupportedSlide
from stainqc.geometry import Box, Pixels
from stainqc.slide.jpeg import JpegStyle
from stainqc.slide.jpeg_damage import corruption
from stainqc.slide.reading.limits import MAX_PLAIN_PIXELS, check_size
from stainqc.slide.reading.source import WHITE, Facts, Level
from stainqc.slide.reading.unsupported import is_machine_fault, unknown_format

from .pillow import open_picture

# Pillow refuses to crop a part that is past its limit.
_PART_SIDE = 4096
_JPEG_FORMATS = ("JPEG", "MPO")  # a camera may append a second picture
_DEEP_GREY = (
    "The image has one channel of more than 8 bits, as fluorescence has. "
    "Only brightfield colour scans can be checked."
)


def load_image(path: Path, page: int = 0) -> Image.Image:
    """The whole picture, turned as a viewer shows it."""
    try:
        # Given a path, Pillow would map the file, and crash if it were then cut short.
        with path.open("rb") as file, open_picture(file) as image:
            image.seek(page)
            check_size(*image.size, MAX_PLAIN_PIXELS)
            if image.format in _JPEG_FORMATS and (flaw := corruption(path.read_bytes())):
                raise DamagedSlide(f"The image is corrupt. The decoder says: {flaw}.")
            if image.mode[0] in "IF":
                raise UnsupportedSlide(_DEEP_GREY)
            image.load()
            # Broken EXIF data raises nearly anything, and viewers pass over it.
            with suppress(Exception):
                ImageOps.exif_transpose(image, in_place=True)
            return image
    except UnidentifiedImageError:
        raise unknown_format(path) from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        if is_machine_fault(error):
            raise
        raise DamagedSlide(f"The image is truncated or corrupt: {error}.") from error


class PlainImage:
    """It is converted a part at a time: a whole copy would more than double the memory."""

    def __init__(self, image: Image.Image, facts: Facts) -> None:
        self._image, self.facts = image, facts
        self.jpeg_style = JpegStyle.of(image) if image.format in _JPEG_FORMATS else None
        self.unreadable: set[Box] = set()

    def read(self, level: Level, box: Box) -> Pixels:
        pixels = np.full((*box.shape, 3), 255, np.uint8)
        inside = box & level.box
        for part in (tile & inside for tile in inside.tiles(_PART_SIDE)):
            pixels[part.within(box)] = _flattened(
                self._image.crop((part.x, part.y, part.right, part.bottom))
            )
        return pixels

    def unscanned(self) -> Pixels:
        return np.zeros((1, 1), np.uint8)

    def close(self) -> None:
        pass


def _flattened(image: Image.Image) -> Pixels:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, WHITE), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
