"""What is measured on one trial, and the sums over many."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Self

import cv2
import numpy as np
from skimage.color import deltaE_ciede2000, rgb2lab

from stainqc import Box, Pixels

from ..layout import PATCH
from .classifier import Classifier
from .nuclei import COARSEST_MPP, Nuclei
from .trials import Field, Trial

_PATCHES_A_FIELD = 8
# The paper tests patches that are partly or wholly under ink, and not bare glass.
_LEAST_INK, _LEAST_TISSUE = 0.25, 0.25


@dataclass
class Measures:
    """One value a patch in each list, but one a field for nuclei. `+` joins them."""

    inked_called_clean: list[bool] = field(default_factory=list)
    restored_called_clean: list[bool] = field(default_factory=list)
    gradient_correlation: list[float] = field(default_factory=list)
    twin_gradient_correlation: list[float] = field(default_factory=list)
    """What a perfect restorer would score."""
    delta_e_before: list[float] = field(default_factory=list)
    delta_e_after: list[float] = field(default_factory=list)
    nuclei_before: list[int] = field(default_factory=list)
    nuclei_after: list[int] = field(default_factory=list)
    nuclei_of_twin: list[int] = field(default_factory=list)
    nuclei_recovered: list[int] = field(default_factory=list)
    nuclei_invented: list[int] = field(default_factory=list)

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


def measure(trial: Trial, classifier: Classifier) -> Measures:
    windows = _spread(
        [
            window
            for window in grid(trial.field.box, PATCH)
            if trial.ink[window].mean() >= _LEAST_INK
            and trial.tissue[window].mean() >= _LEAST_TISSUE
        ]
    )
    inked, restored, twins = (
        [picture[window] for window in windows]
        for picture in (trial.inked, trial.restored, trial.field.pixels)
    )
    found = Measures(
        inked_called_clean=classifier.calls_clean(inked),
        restored_called_clean=classifier.calls_clean(restored),
        gradient_correlation=list(map(gradient_correlation, inked, restored)),
    )
    if trial.generated:
        under = [trial.ink[window] for window in windows]
        found.twin_gradient_correlation = list(map(gradient_correlation, inked, twins))
        found.delta_e_before = list(map(_delta_e, inked, twins, under))
        found.delta_e_after = list(map(_delta_e, restored, twins, under))
    return found + _nuclei(trial)


def clean_calls(clean: Field, classifier: Classifier) -> list[bool]:
    windows = _spread(grid(clean.box, PATCH))
    return classifier.calls_clean([clean.pixels[window] for window in windows])


def gradient_correlation(first: Pixels, second: Pixels) -> float:
    """Pearson's, of the gradient magnitudes of the grey pictures. A flat picture has none."""
    edges = []
    for pixels in (first, second):
        grey = cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2GRAY)
        edges.append(np.hypot(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)).ravel())
    return float(np.corrcoef(edges)[0, 1]) if all(edge.std() for edge in edges) else 0.0


def grid(box: Box, side: int) -> list[tuple[slice, slice]]:
    """The whole squares that fit side by side in a picture of `box`."""
    whole = Box(0, 0, box.width, box.height)
    return [cell.within(whole) for cell in whole.tiles(side) if cell & whole == cell]


def _spread(windows: Sequence[tuple[slice, slice]]) -> list[tuple[slice, slice]]:
    order = np.random.default_rng(len(windows)).permutation(len(windows))
    return [windows[index] for index in order[:_PATCHES_A_FIELD]]


def _delta_e(pixels: Pixels, twin: Pixels, under: np.ndarray) -> float:
    return float(deltaE_ciede2000(rgb2lab(pixels[under]), rgb2lab(twin[under])).mean())


def _nuclei(trial: Trial) -> Measures:
    mpp = trial.field.mpp
    if mpp is None or mpp > COARSEST_MPP:
        return Measures()

    def under_ink(centres: np.ndarray) -> list[int]:
        return [int(np.count_nonzero(centres & trial.ink))]

    before, after = Nuclei.find(trial.inked, mpp), Nuclei.find(trial.restored, mpp)
    found = Measures(nuclei_before=under_ink(before.centres), nuclei_after=under_ink(after.centres))
    if trial.generated:
        twin = Nuclei.find(trial.field.pixels, mpp)
        found.nuclei_of_twin = under_ink(twin.centres)
        found.nuclei_recovered = under_ink(twin.also_in(after))
        found.nuclei_invented = under_ink(after.absent_from(twin))
    return found
