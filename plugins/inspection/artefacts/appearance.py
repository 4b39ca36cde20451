"""Brightness, contrast, texture and dye statistics, by which cohorts are compared."""

import functools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stainqc import DamagedSlide, UnsupportedSlide, UsageError, open_slide
from stainqc.bitmaps import Bitmap

from .view import View

TEMPLATES = Path(__file__).with_name("templates.json")

_SAMPLE = 30_000
_BINS = 20
_TEMPLATE_SIDE = 1024
_LUMA = np.array([0.2125, 0.7154, 0.0721], np.float32)
_YUV = np.array([[0.299, 0.587, 0.114], [-0.1471, -0.2889, 0.436], [0.615, -0.515, -0.1]])
# Ruifrok and Johnston's haematoxylin, eosin and DAB.
_DYES = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
# HistoQC's co-occurrence settings, in µm at its 1.25×.
_PATCHES, _PATCH_UM, _OFFSET_UM, _LEVELS = 300, 256.0, 40.0, 8

Histograms = Mapping[str, Sequence[Sequence[float]]]


def describe(view: View, usable: Bitmap, templates: Histograms) -> dict[str, float]:
    """Statistics of the usable tissue, and with `glass_` in front, of the glass."""
    grey = cv2.transform(view.pixels, _LUMA[None])
    # A Sobel kernel weighs 8 in all.
    slopes = [slope.ravel() for slope in cv2.spatialGradient(grey)]
    to_per_mm = 1000 / (8 * 255 * view.mpp)
    found: dict[str, float] = {}
    glass = ~(view.tissue | view.near_ink | view.unscanned)
    for prefix, ground in (("", usable), ("glass_", glass)):
        if not (places := np.flatnonzero(ground)).size:
            continue
        if places.size > _SAMPLE:
            places = places[np.random.default_rng(0).integers(places.size, size=_SAMPLE)]
        levels = view.pixels.reshape(-1, 3)[places]
        steepness = np.hypot(*(slope[places] for slope in slopes)) * to_per_mm
        own = _brightness(levels / 255) | _texture(grey, places, view)
        own["tenengrad_per_mm"] = np.sqrt(np.mean(steepness**2))
        if ground is usable:
            own |= _colour(levels, templates)
        found |= {prefix + name: round(float(value), 7) for name, value in own.items()}
    return found


def histogram(levels: np.ndarray) -> np.ndarray:
    """3 × 20: the share of N × 3 pixels in each band of each colour."""
    bands = np.minimum(levels.T.astype(int) * _BINS // 255, _BINS - 1)
    return np.stack([np.bincount(channel, minlength=_BINS) for channel in bands]) / len(levels)


def template_histograms(images: Sequence[Path]) -> Histograms:
    """Of these images by name, or of HistoQC's four templates if there are none."""
    if not images:
        return json.loads(TEMPLATES.read_text("utf-8"))
    histograms = {image.stem: _histogram_of(image, image.stat().st_mtime_ns) for image in images}
    if len(histograms) < len(images):
        raise UsageError("Each template names a measurement, so no two may have the same name.")
    return histograms


@functools.cache
def _histogram_of(image: Path, modified: int) -> list[list[float]]:
    try:
        with open_slide(image) as slide:
            pixels = slide.read(slide.box, max(max(slide.box.shape) / _TEMPLATE_SIDE, 1))
    except (DamagedSlide, UnsupportedSlide) as error:
        raise UsageError(f"The template {image} cannot be used. {error}") from error
    return histogram(pixels.reshape(-1, 3)).tolist()


def _spread(columns: Mapping[str, np.ndarray]) -> dict[str, float]:
    return {
        name + ending: statistic(values)
        for name, values in columns.items()
        for ending, statistic in (("", np.mean), ("_std", np.std))
    }


def _brightness(colours: np.ndarray) -> dict[str, float]:
    grey = colours @ _LUMA
    channels = dict(zip(("red", "green", "blue"), colours.T, strict=True))
    michelson = np.ptp(grey) / max(grey.max() + grey.min(), 1e-6)
    return _spread({"brightness": grey, **channels}) | {"michelson_contrast": michelson}


def _colour(levels: np.ndarray, templates: Histograms) -> dict[str, float]:
    dyes = (-np.log10(np.maximum(levels, 1) / 255) @ np.linalg.inv(_DYES)).clip(0)
    names = ("yuv_y", "yuv_u", "yuv_v", "haematoxylin_od", "eosin_od", "dab_od")
    own = histogram(levels)
    return _spread(dict(zip(names, [*(_YUV @ levels.T / 255), *dyes.T], strict=True))) | {
        f"{name}_histogram_distance": np.sum((own - other) ** 2)
        for name, other in templates.items()
    }


def _texture(grey: np.ndarray, places: np.ndarray, view: View) -> dict[str, float]:
    """Haralick's features of each patch's symmetric co-occurrence matrix."""
    offset = view.length(_OFFSET_UM)
    side = min(max(view.length(_PATCH_UM), 4), *grey.shape)
    if side <= offset:
        return {}
    chosen = np.unravel_index(places[:: -(-len(places) // _PATCHES)], grey.shape)
    rows, columns = (
        np.clip(centres - side // 2, 0, length - side)
        for centres, length in zip(chosen, grey.shape, strict=True)
    )
    patches = sliding_window_view(grey, (side, side))[rows, columns]
    levels = np.ceil(patches / 255 * (_LEVELS - 1)).astype(int)
    pairs = levels[..., :-offset] * _LEVELS + levels[..., offset:]
    pairs += np.arange(len(pairs))[:, None, None] * _LEVELS**2
    counts = np.bincount(pairs.ravel(), minlength=len(pairs) * _LEVELS**2)
    matrices = counts.reshape(-1, _LEVELS, _LEVELS) / (2 * pairs[0].size)
    matrices += matrices.transpose(0, 2, 1)

    def expected(values: np.ndarray) -> np.ndarray:
        return (matrices * values).sum((1, 2))

    i, j = np.ogrid[:_LEVELS, :_LEVELS]
    contrast, variance = expected((i - j) ** 2), expected(i**2) - expected(i) ** 2
    return _spread(
        {
            "texture_contrast": contrast,
            "texture_dissimilarity": expected(abs(i - j)),
            "texture_homogeneity": expected(1 / (1 + (i - j) ** 2)),
            "texture_asm": expected(matrices),
            "texture_energy": np.sqrt(expected(matrices)),
            "texture_correlation": 1 - contrast / (2 * np.maximum(variance, 1e-9)),
        }
    )
