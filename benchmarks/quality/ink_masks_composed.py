"""Overviews with exact truth, made from real fields by other means than training uses.

Sections are tiled from one field. Ink is drawn with OpenCV, and multiplied or alpha-blended.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from stainqc import resize
from stainqc.testing.scene import DAB, EOSIN, HAEMATOXYLIN

from .ink_masks_data import read

KINDS = ("ordinary", "faint", "fatty", "fragmented", "IHC", "ringed by pen", "filling the frame")
PEN_COLOURS = {
    "black": (45, 45, 50),
    "blue": (30, 70, 190),
    "green": (20, 140, 90),
    "red": (215, 35, 45),
}

_SHAPE = 576, 768
_FIELD_MPP = 0.5
_GLASS = np.array([242, 241, 244], np.float32)


@dataclass(frozen=True)
class Composed:
    path: Path
    mpp: float
    tissue: np.ndarray
    ink: np.ndarray


def composed(data: Path, folder: Path, kind: str, pens: Sequence[str | None]) -> Iterator[Composed]:
    """One overview for each of `pens`, from fields that no model was trained on."""
    fields = sorted((data / "nuclei").glob("*.jpg"))
    for index, pen in enumerate(pens):
        rng = np.random.default_rng([KINDS.index(kind), index])
        mpp = (8.0, 16.0)[index // 2 % 2]
        tissue = _outline(rng, kind, mpp)
        density = _stained(rng, read(fields[rng.integers(len(fields))]), kind, mpp)
        picture = _GLASS * np.exp(-density * cv2.blur(tissue.astype(np.float32), (2, 2))[..., None])
        cover = _stroke(rng, kind, mpp) if pen else np.zeros(_SHAPE, np.float32)
        if pen:
            colour, alpha = np.array(PEN_COLOURS[pen]), cover[..., None] * rng.uniform(0.55, 0.85)
            under = picture * colour / 255 if index % 2 else colour
            picture = picture * (1 - alpha) + under * alpha
        path = folder / f"{kind}-{index}.jpg"
        noisy = picture + rng.normal(0, 1, picture.shape)
        Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(path, quality=90)
        yield Composed(path, mpp, tissue, cover > 0.5)


def _outline(rng: np.random.Generator, kind: str, mpp: float) -> np.ndarray:
    mask = np.full(_SHAPE, kind == "filling the frame", np.uint8)
    pieces = [((384, 288), 240.0)]
    if kind == "fragmented":
        places = [(x, y) for x in range(90, 700, 150) for y in range(90, 500, 190)]
        pieces = [(place, rng.uniform(150, 500) / mpp) for place in places]
    angles = np.linspace(0, 2 * np.pi, 200)
    for centre, radius in pieces:
        ragged = 1 + sum(
            rng.normal(0, 0.12 / k) * np.sin(k * angles + rng.uniform(0, 7)) for k in range(2, 9)
        )
        points = centre + radius * ragged[:, None] * np.c_[np.cos(angles), 0.8 * np.sin(angles)]
        cv2.fillPoly(mask, [points.round().astype(np.int32)], 1)
    return mask > 0


def _stained(rng: np.random.Generator, field: np.ndarray, kind: str, mpp: float) -> np.ndarray:
    side = round(len(field) * _FIELD_MPP / mpp)
    tile = resize(field, (side, side))
    tiled = np.pad(tile, ((0, _SHAPE[0] - side), (0, _SHAPE[1] - side), (0, 0)), "symmetric")
    density = -np.log((tiled + 1.0) / 256)
    if kind == "faint":
        return density * rng.uniform(0.15, 0.3)
    if kind == "IHC":
        positive = np.arange(_SHAPE[1])[:, None] < _SHAPE[1] / 2
        dyes = 0.3 * np.array(HAEMATOXYLIN) + 1.6 * positive * np.array(DAB)
        return density.mean(2, keepdims=True) * dyes
    if kind == "fatty":
        return 0.5 * _fat_walls(rng, mpp)[..., None] * np.array(EOSIN)
    return density


def _fat_walls(rng: np.random.Generator, mpp: float) -> np.ndarray:
    """Cells about 70 µm across, drawn at 4 µm a pixel and averaged."""
    shape = tuple(round(side * mpp / 4) for side in _SHAPE)
    seeds = (rng.random(shape) > (4 / 70) ** 2).astype(np.uint8)
    _, cells = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 3)
    walls = (cells != np.roll(cells, 1, 0)) | (cells != np.roll(cells, 1, 1))
    return resize(walls.astype(np.float32), _SHAPE)


def _stroke(rng: np.random.Generator, kind: str, mpp: float) -> np.ndarray:
    line, width = np.zeros(_SHAPE, np.uint8), round(rng.uniform(300, 700) / mpp)
    if kind == "ringed by pen":
        cv2.ellipse(line, (384, 288), (270, 220), 0, 0, 360, 1, width)
    else:
        points = np.c_[np.linspace(40, 720, 4), rng.uniform(100, 480, 4)].astype(np.int32)
        cv2.polylines(line, [points], False, 1, width)
        cv2.circle(line, rng.integers(150, 450, 2).tolist(), width * 2 // 3, 1, cv2.FILLED)
    return cv2.GaussianBlur(line.astype(np.float32), (0, 0), rng.uniform(8, 30) / mpp)
