"""Opens a PNG or JPEG image, and refuses a file of no known format."""

from pathlib import Path

from stainqc.slide.formats.extensions import PLAIN
from stainqc.slide.reading.reader import Reader
from stainqc.slide.reading.source import Facts, Source

from .source import PlainImage, load_image


class PlainReader(Reader):
    name = "image"
    extensions = PLAIN

    def recognises(self, path: Path) -> bool:
        return True

    def open(self, path: Path, plane: int) -> Source:
        image = load_image(path)
        # PNG and JPEG files state a printing size, never a microscope's scale.
        facts = Facts.of(
            str(image.format).lower(),
            [image.size],
            icc_profile=image.info.get("icc_profile") if "RGB" in image.mode else None,
        )
        return PlainImage(image, facts)
