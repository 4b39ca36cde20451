"""Training cells: sharp real fields, blurred by a known width and stored as scanners store them."""

import math
from collections.abc import Sequence

import cv2
import imagecodecs
import numpy as np

from stainqc import resize

from ..gauge import CELL, cells_of

# Wider blur, in working pixels, is all alike to a pathologist, and the labels stop here.
_WIDEST_LABEL = 3.0
# The width that a sharp scan has anyway.
_SHARP_LABEL = 0.4
_WIDEST_BLUR = 14.0
_MAX_CELLS_ACROSS = 3
# In µm a working pixel. The finest stand in for scanners whose best focus is a little soft.
_WORKING_SCALES = (0.5, 0.5, 0.7, 1, 1, 1, 1.3, 2)

Field = tuple[np.ndarray, float]
"""A grey picture and its micrometres a pixel."""


def make_cells(fields: Sequence[Field], count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """About `count` cells and the log of each one's blur width in working pixels."""
    rng = np.random.default_rng(seed)
    # A large field is drawn more often than a small one, but does not drown it.
    odds = np.array([(grey.size * min(mpp, 1) ** 2) ** 0.75 for grey, mpp in fields])
    running = np.cumsum(odds / odds.sum())
    cells: list[np.ndarray] = []
    labels: list[float] = []
    while len(labels) < count:
        sharp, factor = _crop(*fields[int(np.searchsorted(running[:-1], rng.random()))], rng)
        width = _draw_width(rng)
        stored = _stored(_defocused(_restained(sharp, rng), width * factor, rng), factor, rng)
        side = len(stored) // factor
        cells.append(cells_of(resize(stored, (side, side)), side // CELL))
        labels += [math.log(min(math.hypot(width, _SHARP_LABEL), _WIDEST_LABEL))] * len(cells[-1])
    return np.concatenate(cells), np.array(labels, np.float32)


def _draw_width(rng: np.random.Generator) -> float:
    kind = rng.random()
    if kind < 0.35:
        return 0.0
    return rng.uniform(0.2, 1.6) if kind < 0.7 else 1.2 * (_WIDEST_BLUR / 1.2) ** rng.random()


def _crop(grey: np.ndarray, mpp: float, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """A square at some scanner's resolution, and the factor that shrinks it to working pixels."""
    per_pixel = max(rng.choice(_WORKING_SCALES) / mpp, 1)
    per_pixel = min(per_pixel, min(grey.shape) / CELL)
    across = min(int(min(grey.shape) / (CELL * per_pixel) + 1e-6), _MAX_CELLS_ACROSS)
    side = int(across * CELL * per_pixel)
    top, left = (rng.integers(length - side + 1) for length in grey.shape)
    square = np.rot90(grey[top : top + side, left : left + side], int(rng.integers(4)))
    factor = int(rng.choice([factor for factor in (1, 2, 4) if factor <= per_pixel * 1.05]))
    return resize(square.astype(np.float32), (across * CELL * factor,) * 2), factor


def _restained(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Paler or darker stain, ink or shading on top, and now and then nothing to see at all."""
    kind = rng.random()
    strength = 0 if kind < 0.04 else rng.uniform(0.12, 0.6) if kind < 0.3 else rng.uniform(0.6, 1.5)
    light = cv2.pow(np.clip(grey / 245, 0.01, 1.04), strength) * rng.uniform(215, 255)
    if rng.random() < 0.2:
        shade = rng.uniform(rng.uniform(0.2, 1), 1, (2, 2)).astype(np.float32)
        light *= resize(shade, (grey.shape[0], grey.shape[1])) * rng.uniform(0.4, 1)
    return light


def _defocused(light: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
    """Blur by a bell, a disc or a disc with a bright rim, as lenses give either side of focus."""
    if sigma == 0:
        return light
    if sigma < 1 or rng.random() < 0.35:
        return cv2.GaussianBlur(light, (0, 0), sigma)
    rim = rng.choice([0, 0, 1, 2])
    radius = sigma * math.sqrt(2 * (rim + 4) / (rim + 2))
    reach = math.ceil(1.15 * radius) + 1
    stretch = rng.uniform(0.88, 1.14)
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    distance = np.hypot(x * stretch, y / stretch)
    kernel = np.clip(radius + 0.5 - distance, 0, 1) * (distance / radius) ** rim
    return cv2.filter2D(light, -1, (kernel / kernel.sum()).astype(np.float32))


def _stored(light: np.ndarray, factor: int, rng: np.random.Generator) -> np.ndarray:
    """Sensor noise, a scanner's sharpening, and one of the codecs."""
    light = light + rng.standard_normal(light.shape, np.float32) * rng.choice([0, 0.7, 1, 2, 3, 5])
    if factor > 1 and rng.random() < 0.25:
        light += rng.uniform(0.3, 1.2) * (light - cv2.GaussianBlur(light, (0, 0), 1))
    grey = np.clip(light + 0.5, 0, 255).astype(np.uint8)
    codec = rng.random()
    if codec < 0.65:
        quality = int(rng.integers(30 if factor > 1 else 55, 96))
        return imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(grey, level=quality))
    if codec < 0.8:
        stream = imagecodecs.jpeg2k_encode(grey, level=int(rng.integers(34, 48)), reversible=False)
        return imagecodecs.jpeg2k_decode(stream)
    return grey
