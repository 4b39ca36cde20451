"""Columns of tiles whose stain is known, as various labs and scanners would show them."""

from collections.abc import Iterator, Sequence

import cv2
import imagecodecs
import numpy as np

from stainqc import Pixels
from stainqc.colour import Dyes, StainKind, optical_density, transmitted

from .restaining import restained
from .sources import Source

# For each kind: its share of the examples, and the share of those that are modelled.
MIX = {
    StainKind.HE: (0.42, 0.22),
    StainKind.IHC: (0.12, 0.7),
    StainKind.SPECIAL: (0.32, 0.5),
    StainKind.CYTOLOGY: (0.085, 0.6),
    StainKind.UNSTAINED: (0.055, 0.7),
}
# A patch gives one tile and a slide many.
_TILE_COUNTS = (1, 2, 4, 4, 8, 8, 8, 12)
# Whole slides are judged at their finest scale, so that one is drawn most.
_FINEST_SHARE = 0.55
_MARGIN_SHARE = 0.1
# Blue, green, black, yellow and orange, in optical density.
_MARGIN_DYES = ((1, 0.6, 0.2), (1, 0.4, 0.55), (1, 1, 0.9), (0.1, 0.25, 1), (0.1, 0.6, 1))


def examples(sources: Sequence[Source], seed: int = 0) -> Iterator[tuple[Pixels, StainKind]]:
    rng = np.random.default_rng(seed)
    real = {kind: [one for one in sources if one.kind == kind] for kind in MIX}
    while True:
        kind = list(MIX)[rng.choice(len(MIX), p=[share for share, _ in MIX.values()])]
        if not real[kind] or rng.random() < MIX[kind][1]:
            density = restained(_column(real[StainKind.HE], rng), kind, rng)
        else:
            density = _column(real[kind], rng)
            if kind == StainKind.HE:
                density = _from_another_lab(density, rng)
        if kind != StainKind.UNSTAINED:
            density = density * _strength(density, rng)
            if rng.random() < _MARGIN_SHARE:
                density = _with_margin_dye(density, rng)
        yield _scanned(density, rng), kind


def _column(sources: Sequence[Source], rng: np.random.Generator) -> np.ndarray:
    # A whole slide has more to teach than a field.
    weights = np.array([len(source.scales) for source in sources])
    scales = sources[rng.choice(len(sources), p=weights / weights.sum())].scales
    tiles = scales[0 if rng.random() < _FINEST_SHARE else rng.integers(len(scales))]
    chosen = tiles[rng.permutation(len(tiles))[: rng.choice(_TILE_COUNTS)]]
    return optical_density(np.vstack([np.rot90(tile, int(rng.integers(4))) for tile in chosen]))


def _from_another_lab(density: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """More or less of each dye. Some baths of haematoxylin are spent, and that is still H&E."""
    dyes, gains = Dyes.typical(), np.exp(rng.normal(0, 0.2, 2))
    if rng.random() < 0.1:
        gains[0] = rng.uniform(0.1, 0.5)
    elif rng.random() < 0.05:
        gains[1] = rng.uniform(2, 5)
    return density + (density @ dyes.unmixing * np.float32(gains - 1)) @ dyes.matrix


def _with_margin_dye(density: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A surgeon's dye lies in grainy crusts, whatever the stain."""
    noise = rng.standard_normal(density.shape[:2], np.float32)
    for _ in range(rng.integers(1, 3)):
        crusts = cv2.GaussianBlur(rng.permutation(noise), (0, 0), rng.uniform(4, 10))
        crusts = crusts / crusts.std() + 1.2 * cv2.GaussianBlur(noise, (0, 0), 1)
        depth = (crusts - np.quantile(crusts, rng.uniform(0.8, 0.98))).clip(0, 0.6)
        colour = np.abs(rng.normal(_MARGIN_DYES[rng.integers(len(_MARGIN_DYES))], 0.08))
        density = density + depth[..., None] * np.float32(colour * rng.uniform(1, 3))
    return density


def _strength(density: np.ndarray, rng: np.random.Generator) -> float:
    """Mostly near 1. It is never so low that the tissue could be taken for unstained."""
    gain = np.exp(rng.normal(0, 0.25) if rng.random() < 0.75 else rng.uniform(-1.8, 1.1))
    some = density[::3, ::3]
    densest, is_grey = np.percentile(some.mean(2), 99), some.std(2).mean() < 0.13 * some.mean()
    return float(max(gain, min((0.3 if is_grey else 0.1) / max(densest, 1e-3), 1)))


def _scanned(density: np.ndarray, rng: np.random.Generator) -> Pixels:
    grey = density.mean(2, keepdims=True)
    turn, _ = cv2.Rodrigues(np.full(3, np.radians(rng.normal(0, 4.5)) / 3**0.5))
    density = grey + (density - grey) @ np.float32(turn * np.exp(rng.normal(0, 0.2)))
    light = transmitted(density) * np.float32(rng.normal(1, 0.008) + rng.normal(0, 0.003, 3))
    if rng.random() < 0.2:
        light = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.4, 3))
    light += rng.standard_normal(grey.shape, np.float32) * rng.uniform(0, 1.5)
    pixels = np.rint(light).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        return pixels
    stored = imagecodecs.jpeg8_encode(pixels, level=int(rng.integers(70, 96)))
    return imagecodecs.jpeg8_decode(stored)
