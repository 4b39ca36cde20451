"""Patches of ink-free H&E from a lab's slides, at several scales."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stainqc import NotApplicable, Scan, UsageError, sample_tissue, scans_among
from stainqc.colour import Sample, Template, why_not_he

from ..bejnordi import Bejnordi
from ..networks import slide_colours

SIDE = 128
_SHRINKAGES = (1, 2, 4, 8, 16)
_MIN_TISSUE_SHARE = 0.25
# About 1 GB. Past it, every slide gives up patches in proportion.
_MAX_PATCHES = 20_000


@dataclass(frozen=True)
class Patches:
    """From one slide at one scale."""

    pixels: NDArray[np.uint8]
    """N × SIDE × SIDE × 3."""
    colours: NDArray[np.uint8]
    """The slide's palette, as the networks are given it."""


def collect_patches(
    slides: Iterable[Path], mpp: float | None = None, template: Template | None = None
) -> list[Patches]:
    """With a template, each slide is first brought to its look."""
    found: list[Patches] = []
    thinning = 1
    for scan in scans_among(slides, ["tissue", "ink"], mpp):
        found += [_thinned(patches, thinning) for patches in _patches_of(scan, template)]
        if sum(len(patches.pixels) - 1 for patches in found) > _MAX_PATCHES:
            found, thinning = [_thinned(patches, 2) for patches in found], 2 * thinning
    if not found:
        raise UsageError(f"No slide has a patch of ink-free H&E that is {SIDE} pixels square.")
    return found


def _thinned(patches: Patches, step: int) -> Patches:
    return Patches(patches.pixels[::step].copy(), patches.colours)


def _patches_of(scan: Scan, template: Template | None) -> Iterator[Patches]:
    if why_not_he(sample_tissue(scan, without="ink")):
        return
    for shrinkage in _SHRINKAGES:
        sample = sample_tissue(scan, shrinkage, without="ink")
        pixels = np.array(list(_clean_fields(scan, sample)))
        if not len(pixels) or sample.is_empty:
            continue
        colours = slide_colours(sample)
        if template:
            try:
                table = Bejnordi(template).fit(sample)
            except NotApplicable:
                continue
            pixels, colours = table.apply(pixels), table.apply(colours)
        yield Patches(pixels, colours)


def _clean_fields(scan: Scan, sample: Sample) -> Iterator[np.ndarray]:
    for field in sample.fields:
        whole = field.usable.shape == (SIDE, SIDE) and field.usable.mean() > _MIN_TISSUE_SHARE
        if whole and not scan.masks["ink"].touches(field.box):
            yield field.pixels
