"""How a level's JPEG tiles are encoded."""

import io
from dataclasses import dataclass

import imagecodecs
import numpy as np
from PIL import Image, JpegImagePlugin

from stainqc.geometry import Pixels

# The sum of libjpeg's standard luminance table, which it scales by quality.
_STANDARD_LUMINANCE_SUM = 3688
_SUBSAMPLINGS = {0: (1, 1), 1: (2, 1), 2: (2, 2)}


@dataclass(frozen=True, slots=True)
class JpegStyle:
    quality: int = 85
    rgb: bool = False
    """Channels are stored as they are, as Aperio does, rather than as YCbCr."""
    subsampling: tuple[int, int] = (2, 2)

    @classmethod
    def of(cls, image: Image.Image, *, rgb: bool = False) -> "JpegStyle | None":
        """The style of a JPEG image, or None if we cannot write tiles like it."""
        assert isinstance(image, JpegImagePlugin.JpegImageFile)
        subsampling = _SUBSAMPLINGS.get(JpegImagePlugin.get_sampling(image))
        if subsampling is None or (rgb and subsampling != (1, 1)):
            return None
        percent = 100 * sum(image.quantization[0]) / _STANDARD_LUMINANCE_SUM
        quality = (200 - percent) / 2 if percent <= 100 else 5000 / percent
        return cls(min(max(round(quality), 1), 100), rgb, subsampling)

    @classmethod
    def of_stream(cls, stream: bytes, *, rgb: bool) -> "JpegStyle | None":
        try:
            with Image.open(io.BytesIO(stream), formats=("JPEG",)) as image:
                return cls.of(image, rgb=rgb)
        except OSError:
            return None

    @property
    def colourspace(self) -> str:
        return "rgb" if self.rgb else "ycbcr"

    def encode(self, pixels: Pixels) -> bytes:
        return bytes(
            imagecodecs.jpeg8_encode(
                np.ascontiguousarray(pixels),
                level=self.quality,
                colorspace="rgb",
                outcolorspace=self.colourspace,
                subsampling=self.subsampling,
            )
        )
