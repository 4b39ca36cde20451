"""Whether a file whose name suggests a label is a real scan after all."""

from pathlib import Path

import numpy as np

from stainqc.slide.formats.image.pillow import open_picture
from stainqc.slide.formats.tiff.facts import scale_of
from stainqc.slide.formats.tiff.images import images_of
from stainqc.slide.formats.tiff.structure import is_tiff, opened_tiff, pages_of

from .recognition import MAX_LABEL_PIXELS, PREVIEW_SIDE, is_microscope_scale, is_plainly_tissue


def is_plainly_a_scan(path: Path) -> bool:
    try:
        if is_tiff(path) and _is_stored_as_a_scan(path):
            return True
        with path.open("rb") as file, open_picture(file) as image:
            if image.width * image.height > MAX_LABEL_PIXELS:
                return True
            image.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
            return is_plainly_tissue(np.asarray(image.convert("RGB")))
    except Exception:  # half-copied, most likely, and so it is looked at again when it changes
        return False


def _is_stored_as_a_scan(path: Path) -> bool:
    with opened_tiff(path) as tiff:
        return any(
            len(image.levels) > 1 or is_microscope_scale(scale_of(tiff, image))
            for image in images_of(tiff, pages_of(tiff))
            if not image.is_named_companion
        )
