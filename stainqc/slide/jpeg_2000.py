"""What is done with JPEG 2000 tiles besides decoding them whole."""

import io

import cv2
import numpy as np
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

_CODESTREAM_START = b"\xff\x4f\xff\x51"
# Where the size segment has the second channel's horizontal and vertical sampling.
_SAMPLING = slice(46, 48)
# A reduced pixel is centred on the first of its eight, where the other levels have their middle.
_TO_CENTRES = np.array([4.5, 3.5]) / 8


def is_subsampled(stream: bytes) -> bool:
    """Decoders take such a tile for YCbCr. Of any other they give the channels as stored."""
    return stream.startswith(_CODESTREAM_START) and stream[_SAMPLING] != b"\1\1"


def decode_eighth(stream: bytes, side: int) -> np.ndarray:
    """A square tile in grey, an eighth as wide, in a tenth of the time. Raises ValueError.

    Every packet's header and length is still read, and a whole decoding can check no more:
    any bytes are valid inside a packet.
    """
    try:
        with Jpeg2KImageFile(io.BytesIO(stream)) as image:
            if image.size != (side, side):
                raise ValueError("the tile is of another size")
            image.reduce = 3
            image.load()
            grey = np.asarray(image.convert("L"))
    except Exception as error:  # a broken header raises nearly anything
        raise ValueError("the tile cannot be decoded at a lower resolution") from error
    return cv2.sepFilter2D(
        grey, -1, _TO_CENTRES, _TO_CENTRES, anchor=(0, 0), borderType=cv2.BORDER_REPLICATE
    )
