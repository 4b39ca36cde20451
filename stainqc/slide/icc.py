"""Conversion from a scanner's colour profile to sRGB."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageCms

from stainqc.errors import DamagedSlide
from stainqc.geometry import Pixels


def conversion_to_srgb(profile: bytes | None) -> Callable[[Pixels], Pixels] | None:
    """None when the pixels are sRGB already."""
    if not profile:
        return None
    try:
        transform = ImageCms.buildTransform(
            ImageCms.ImageCmsProfile(io.BytesIO(profile)),
            ImageCms.createProfile("sRGB"),
            "RGB",
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # the one-pixel cache is not thread-safe
        )
    except (OSError, ImageCms.PyCMSError) as error:
        raise DamagedSlide(f"The embedded colour profile cannot be used: {error}.") from error

    def convert(pixels: Pixels) -> Pixels:
        return np.array(transform.apply(Image.fromarray(pixels)))

    probe = np.mgrid[0:256:17, 0:256:17, 0:256:17].reshape(3, 1, -1).T.astype(np.uint8, order="C")
    return convert if np.abs(convert(probe).astype(int) - probe).max() > 1 else None
