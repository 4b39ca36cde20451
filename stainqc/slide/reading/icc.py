"""Conversion from a scanner's colour profile to sRGB."""

import functools
import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageCms

from stainqc.colour import ColourTable
from stainqc.errors import DamagedSlide
from stainqc.geometry import Pixels


# A scanner's slides share a profile, and its table grows to tens of megabytes with use.
@functools.lru_cache(4)
def conversion_to_srgb(profile: bytes | None) -> Callable[[Pixels], Pixels] | None:
    """A function that may overwrite its pixels, or None when they are sRGB already."""
    if not profile:
        return None
    try:
        transform = ImageCms.buildTransform(
            ImageCms.ImageCmsProfile(io.BytesIO(profile)),
            ImageCms.createProfile("sRGB"),
            "RGB",
            "RGB",
        )
    except (OSError, ImageCms.PyCMSError) as error:
        raise DamagedSlide(f"The embedded colour profile cannot be used: {error}.") from error

    def convert(colours: np.ndarray) -> np.ndarray:
        return np.asarray(transform.apply(Image.fromarray(colours.astype(np.uint8)[None])))[0]

    # A table is many times faster than the colour engine.
    table, identity = ColourTable.of(convert), ColourTable.of(lambda colours: colours)
    if np.abs(table.lattice.astype(int) - identity.lattice).max() <= 1:
        return None
    return functools.partial(table.apply, overwrite=True)
