"""Decoded patches in one file on disk, so that a set may be larger than memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from stainqc import Pixels, UsageError

from .labelled import LabelledPatches

# The network halves a patch four times. Anything larger than the limit is a field, not a patch.
SMALLEST_SIDE, LARGEST_SIDE = 16, 1024


@contextmanager
def new_store(path: Path, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    """An array to fill. It appears under its name only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    try:
        pixels = np.lib.format.open_memmap(partial, "w+", np.uint8, shape)
        yield pixels
        pixels.flush()
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def open_store(path: Path) -> np.ndarray:
    """N × side × side × 3."""
    return np.load(path, mmap_mode="r")


def decode_patches(patches: LabelledPatches, path: Path, crop: int | None = None) -> np.ndarray:
    """Stores each patch whole, or its central `crop` pixels a side."""
    first = patches.patches[0].file
    side = crop or _decoded(first).shape[0]
    if not SMALLEST_SIDE <= side <= LARGEST_SIDE:
        raise UsageError(
            f"Patches must be {SMALLEST_SIDE} to {LARGEST_SIDE} pixels a side, not {side}."
        )
    with new_store(path, (len(patches), side, side, 3)) as store:
        for index, patch in enumerate(patches.patches):
            pixels = _decoded(patch.file)
            height, width = pixels.shape[:2]
            if min(height, width) < side or (not crop and max(height, width) > side):
                raise UsageError(
                    f"{patch.file} is {width} × {height} pixels, not {side} × {side}. Patches are "
                    "squares of one size; --crop takes the centre of larger ones."
                )
            top, left = (height - side) // 2, (width - side) // 2
            store[index] = pixels[top : top + side, left : left + side]
    return open_store(path)


def _decoded(file: Path) -> Pixels:
    try:
        with Image.open(file) as image:
            if image.mode.startswith(("I", "F")):
                raise ValueError("it has more than 8 bits a sample")
            if not image.has_transparency_data:
                return np.asarray(image.convert("RGB"))
            # OpenSlide gives unscanned areas as transparent black.
            glass = Image.new("RGBA", image.size, "white")
            return np.asarray(Image.alpha_composite(glass, image.convert("RGBA")).convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UsageError(f"{file} cannot be read as a patch: {error}") from error
