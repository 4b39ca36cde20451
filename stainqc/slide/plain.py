"""Plain PNG, JPEG and untiled TIFF images."""

from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from stainqc.errors import DamagedSlide, UnsupportedSlide
from stainqc.geometry import Box, Pixels

from .jpeg import JpegStyle
from .jpeg_damage import corruption
from .limits import MAX_PLAIN_PIXELS, check_size
from .source import MICRONS_PER_INCH, WHITE, Facts, Level, is_printing_resolution

# Pillow's own guard is replaced by check_size, whose message names the limit.
Image.MAX_IMAGE_PIXELS = None
_FORMATS = ("PNG", "JPEG", "TIFF")


class PlainImage:
    """It is converted a part at a time: a whole copy would more than double the memory."""

    def __init__(self, path: Path) -> None:
        try:
            # Given a path, Pillow would map the file, and crash if it were then cut short.
            with path.open("rb") as file, Image.open(file, formats=_FORMATS) as image:
                check_size(*image.size, MAX_PLAIN_PIXELS)
                is_jpeg = image.format in ("JPEG", "MPO")  # a camera may append a second picture
                if is_jpeg and (flaw := corruption(path.read_bytes())):
                    raise DamagedSlide(f"The image is corrupt. The decoder says: {flaw}.")
                _refuse_deep_grey(image)
                image.load()
                self._image = image
                level = Level(0, *image.size)
                self.facts = Facts(
                    format=str(image.format).lower(),
                    levels=(level,),
                    bounds=level.box,
                    mpp_xy=_scale(image),
                    icc_profile=image.info.get("icc_profile") if "RGB" in image.mode else None,
                )
                self.jpeg_style = JpegStyle.of(image) if is_jpeg else None
        except UnidentifiedImageError:
            raise UnsupportedSlide(
                "The file is neither a slide format that OpenSlide reads nor a PNG, JPEG or "
                "TIFF image."
            ) from None
        except (OSError, SyntaxError, ValueError) as error:
            raise DamagedSlide(f"The image is truncated or corrupt: {error}.") from error
        self.unreadable: set[Box] = set()

    def read(self, level: Level, box: Box) -> Pixels:
        pixels = np.full((*box.shape, 3), 255, np.uint8)
        if inside := box & level.box:
            pixels[inside.within(box)] = _flattened(
                self._image.crop((inside.x, inside.y, inside.right, inside.bottom))
            )
        return pixels

    def unscanned(self) -> Pixels:
        return np.zeros((1, 1), np.uint8)

    def close(self) -> None:
        pass


def _scale(image: Image.Image) -> tuple[float, float] | None:
    # PNG and JPEG files state a printing size, never a microscope's scale.
    across, down = image.info.get("dpi", (0, 0)) if image.format == "TIFF" else (0, 0)
    if across > 0 and down > 0 and not is_printing_resolution(MICRONS_PER_INCH / across):
        return MICRONS_PER_INCH / float(across), MICRONS_PER_INCH / float(down)
    return None


def _refuse_deep_grey(image: Image.Image) -> None:
    if image.mode[0] in "IF":
        raise UnsupportedSlide(
            "The image has one channel of more than 8 bits, as fluorescence has. "
            "Only brightfield colour scans can be checked."
        )


def _flattened(image: Image.Image) -> Pixels:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, WHITE), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
