"""Decoding and encoding of JPEG tiles."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import imagecodecs
import numpy as np
import simplejpeg
from PIL import Image, JpegImagePlugin

from stainqc.geometry import Pixels

JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
# The sum of libjpeg's standard luminance table, which it scales by quality.
_STANDARD_LUMINANCE_SUM = 3688
# With quantization steps this much finer, YCbCr tiles of H&E are as large as RGB ones.
_YCBCR_STEPS = 0.25
_SUBSAMPLINGS = {0: (1, 1), 1: (2, 1), 2: (2, 2)}
# The segments by which a stream names its colours. Adobe's ends in 0 for RGB, or 1 for YCbCr.
_JFIF, _ADOBE = b"\xff\xe0\x00\x10JFIF", b"\xff\xee\x00\x0eAdobe"
_ADOBE_FIELDS = b"\x00\x64\x00\x00\x00\x00"
_HEADER_BYTES = 1024
# Codes of its own take twice the time, and save a tile with more contrast than this only 4%.
_FLAT_LEVELS = 64


@dataclass(frozen=True, slots=True)
class JpegStyle:
    quality: int = 85
    rgb: bool = False
    """Channels are stored as they are, as Aperio does, rather than as YCbCr."""
    subsampling: tuple[int, int] = (2, 2)
    compact: bool = False
    """A flat tile has Huffman codes of its own. That halves it, and leaves its pixels the same."""

    @classmethod
    def of(cls, image: Image.Image, *, rgb: bool = False) -> "JpegStyle | None":
        """The style of a JPEG image, or None if we cannot write tiles like it."""
        assert isinstance(image, JpegImagePlugin.JpegImageFile)
        subsampling = _SUBSAMPLINGS.get(JpegImagePlugin.get_sampling(image))
        if subsampling is None or (rgb and subsampling != (1, 1)):
            return None
        percent = 100 * sum(image.quantization[0]) / _STANDARD_LUMINANCE_SUM
        return cls(_quality(percent), rgb, subsampling)

    @classmethod
    def of_stream(cls, stream: bytes, *, rgb: bool) -> "JpegStyle | None":
        try:
            with Image.open(io.BytesIO(stream), formats=("JPEG",)) as image:
                return cls.of(image, rgb=rgb)
        except OSError:
            return None

    def as_ycbcr(self) -> "JpegStyle":
        """A style of about the same size and error. From RGB it saves a quarter of the encoding."""
        if not self.rgb:
            return self
        percent = 200 - 2 * self.quality if self.quality >= 50 else 5000 / self.quality
        return JpegStyle(_quality(percent * _YCBCR_STEPS), subsampling=(1, 1))

    @property
    def colourspace(self) -> str:
        return "rgb" if self.rgb else "ycbcr"

    def encode(self, pixels: Pixels) -> bytes:
        # The encoder steps from row to row itself, so a tile of a larger block needs no copy.
        return bytes(
            imagecodecs.jpeg8_encode(
                pixels if pixels.strides[1:] == (3, 1) else np.ascontiguousarray(pixels),
                level=self.quality,
                colorspace="rgb",
                outcolorspace=self.colourspace,
                subsampling=self.subsampling,
                optimize=self.compact and int(np.ptp(pixels[::16, ::16, 1])) < _FLAT_LEVELS,
            )
        )


def decode_tile(stream: bytes, width: int, height: int, *, rgb: bool) -> Pixels:
    """Raises ValueError for any flaw, as OpenSlide does: libjpeg would carry on with wrong pixels.

    The slide's container says whether the channels are `rgb`, whatever the stream claims.
    """
    # Given its buffer, a corrupt stream cannot ask for a larger one.
    buffer = np.empty(3 * width * height, np.uint8)
    named = with_colours_named(stream, rgb=rgb)
    return simplejpeg.decode_jpeg(named, buffer=buffer).reshape(height, width, 3)


def decode_grey(stream: bytes, side: int, *, rgb: bool) -> np.ndarray:
    """A square tile's brightness, averaged to `side`: its own, or a half, quarter or eighth of it.

    All of its data is checked, as by `decode_tile`.
    """
    named, buffer = with_colours_named(stream, rgb=rgb), np.empty(side * side, np.uint8)
    grey = simplejpeg.decode_jpeg(named, "gray", min_height=side, min_width=side, buffer=buffer)
    return grey.reshape(side, side)


def with_colours_named(stream: bytes, *, rgb: bool) -> bytes:
    """The same picture, saying that it holds RGB or YCbCr whatever it said before."""
    if not rgb and stream.startswith(_JFIF + b"\0", 2):  # which outranks all else
        return stream
    header = stream[2:_HEADER_BYTES].replace(_JFIF, _JFIF[:-1] + b"?")
    header = header.replace(_ADOBE, _ADOBE[:-1] + b"?")
    colours = _ADOBE + _ADOBE_FIELDS + (b"\0" if rgb else b"\1")
    return b"".join((stream[:2], colours, header, stream[_HEADER_BYTES:]))


def decode_stack(streams: Sequence[bytes], side: int, *, rgb: bool, shrunk: bool = False) -> Pixels:
    """Square tiles one below another, checked as by `decode_tile`, and maybe `shrunk`.

    Subsampled colour is repeated and not interpolated, so that encoding it again blurs nothing.
    """
    stack, least = np.empty((len(streams), side, side, 3), np.uint8), side if shrunk else 0
    for stream, tile in zip(streams, stack, strict=True):
        named = with_colours_named(stream, rgb=rgb)
        decoded = simplejpeg.decode_jpeg(
            named, fastupsample=True, min_height=least, min_width=least, buffer=tile
        )
        if decoded.shape != tile.shape:
            raise ValueError("the tile is of another size")
    return stack.reshape(-1, side, 3)


def says_rgb(stream: bytes) -> bool:
    """Whether the stream itself claims to hold RGB, rather than YCbCr."""
    try:
        return bool(simplejpeg.decode_jpeg_header(stream)[2] == "RGB")
    except ValueError:  # decoding it will tell
        return False


def _quality(percent: float) -> int:
    """The quality at which libjpeg scales its tables by this much."""
    quality = (200 - percent) / 2 if percent <= 100 else 5000 / percent
    return min(max(round(quality), 1), 100)


def laid_out(tiles: np.ndarray, columns: int) -> np.ndarray:
    """Square tiles, grey or in colour and listed row by row, as one picture."""
    _, side, _, *channels = tiles.shape
    rows = tiles.reshape(-1, columns, side, side, *channels).swapaxes(1, 2)
    return rows.reshape(-1, columns * side, *channels)
