"""Stain normalization of plain arrays."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from stainqc.colour import (
    DEFAULT_METHOD,
    MAX_GAIN,
    ColourTable,
    ContextNormalizer,
    Normalizer,
    Sample,
    Template,
    why_not_he,
)
from stainqc.colour.stain.sample import Images, checked_images
from stainqc.errors import NotApplicable, UsageError, unknown_name
from stainqc.geometry import Pixels
from stainqc.inference.backends import open_model
from stainqc.inference.model import Model
from stainqc.pipeline.plugins import normalizers


@dataclass(frozen=True)
class Normalization:
    """One slide's fit. Call it on any of that slide's pixels."""

    table: ColourTable | None
    declined: str | None = None
    """Why the colours are left as they are, if they are."""
    _in_full: Callable[[Pixels], Pixels] | None = None

    def __call__(self, pixels: np.ndarray) -> Pixels:
        """A new array, for one H × W × 3 image or an N × H × W × 3 batch."""
        pixels = np.asarray(pixels)
        images = checked_images(pixels)
        if self.table is None or not pixels.size:
            return pixels.copy()
        if self._in_full is None:
            return self.table.apply(pixels)
        return np.stack([self._in_full(image) for image in images]).reshape(pixels.shape)


def fit_normalization(
    pixels: Images,
    method: str = DEFAULT_METHOD,
    template: Template | np.ndarray | str | PathLike[str] | None = None,
    *,
    mpp: float | None = None,
    mask: Images | None = None,
    max_gain: float = MAX_GAIN,
    model: str | PathLike[str] | None = None,
    full: bool = False,
    is_he: bool = False,
) -> Normalization:
    """Fits on images of one slide. `template` may also be an image, or a template's file.

    `is_he` vouches for the stain. Otherwise images that look like another stain are declined.
    """
    if mpp is not None and not 0 < mpp < np.inf:
        raise UsageError(f"mpp must be a positive number, not {mpp}.")
    if not max_gain >= 1:
        raise UsageError(f"max_gain must be at least 1, not {max_gain}.")
    if isinstance(template, np.ndarray):
        template = Template.of_images(template)
    normalizer = make_normalizer(
        normalizer_named(method), template, model, max_gain=max_gain, full=full
    )
    sample = Sample.of_images(pixels, mpp, mask)
    if normalizer.needs_he and not is_he and (cause := why_not_he(sample)):
        return Normalization(None, cause)
    try:
        table = normalizer.fit(sample)
    except NotApplicable as cause:
        return Normalization(None, str(cause))
    if full and isinstance(normalizer, ContextNormalizer):
        return Normalization(table, None, lambda image: normalizer.in_full(image, sample))
    return Normalization(table)


def normalize(
    pixels: np.ndarray,
    method: str = DEFAULT_METHOD,
    template: Template | np.ndarray | str | PathLike[str] | None = None,
    **options: Any,
) -> Pixels:
    """`fit_normalization` and its result in one call. It warns if the colours are left alone."""
    pixels = np.asarray(pixels)
    fit = fit_normalization(pixels, method, template, **options)
    if fit.declined:
        warnings.warn(f"The pixels are not normalized: {fit.declined}.", stacklevel=2)
    return fit(pixels)


def normalizer_named(method: str) -> type[Normalizer]:
    known = normalizers()
    if method not in known:
        raise UsageError(unknown_name("normalization method", method, known))
    return known[method]


def make_normalizer(
    kind: type[Normalizer],
    template: Template | str | PathLike[str] | None = None,
    model: str | PathLike[str] | None = None,
    *,
    max_gain: float = MAX_GAIN,
    full: bool = False,
    opener: Callable[[Path], Model] = open_model,
) -> Normalizer:
    """Refuses an option that the method would ignore."""
    if not issubclass(kind, ContextNormalizer):
        if model is not None or full:
            raise UsageError(f"`model` and `full` are for networks, and {kind.name} is not one.")
        return kind(
            template if isinstance(template, Template) else Template.load(template), max_gain
        )
    if template is not None:
        raise UsageError(
            f"The {kind.name} method takes its look from its model, not from a template. "
            "Train one with `stainqc train normalizer` and set `model`."
        )
    kind.check(Path(model) if model else None)
    return kind(opener(Path(model or kind.shipped_model)), max_gain)
