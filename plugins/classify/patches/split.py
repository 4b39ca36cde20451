"""Training and validation patches that share no slide."""

from dataclasses import dataclass

import numpy as np
import structlog

from stainqc import UsageError

from .labelled import LabelledPatches

log = structlog.get_logger()

VALIDATION_SHARE = 0.25
_ORDERS_TRIED = 64


@dataclass(frozen=True)
class Split:
    training: np.ndarray
    validation: np.ndarray


def split_by_slide(patches: LabelledPatches, members: np.ndarray, seed: int) -> Split:
    """Holds out the whole slides that come nearest to the same share of every class."""
    slides = _slide_numbers(patches, members)
    counts = np.zeros((slides.max() + 1, len(patches.classes)))
    np.add.at(counts, (slides, patches.labels[members]), 1)
    for label, on_slides in zip(patches.classes, np.count_nonzero(counts, axis=0), strict=True):
        if on_slides < 2:
            raise UsageError(
                f"Training and validation each need a slide with patches labelled {label}, "
                f"but the patches to train on have {on_slides}."
            )
    random = np.random.default_rng(seed)
    least, chosen = np.inf, None
    for _ in range(_ORDERS_TRIED):
        order = random.permutation(len(counts))
        shares = counts[order].cumsum(axis=0) / counts.sum(axis=0)
        on_both_sides = ((shares > 0) & (shares < 1)).all(axis=1)
        misses = np.where(on_both_sides, abs(shares - VALIDATION_SHARE).max(axis=1), np.inf)
        if misses.min() < least:
            least, chosen = misses.min(), order[: misses.argmin() + 1]
    if chosen is None:
        raise UsageError("No split by slide puts every class in both training and validation.")
    held_out = np.isin(slides, chosen)
    return Split(members[~held_out], members[held_out])


def _slide_numbers(patches: LabelledPatches, members: np.ndarray) -> np.ndarray:
    """A patch of no known slide is a slide of its own. One slide may be scanned at two centres."""
    names = [patches.patches[index].slide or index for index in members.tolist()]
    if unknown := sum(isinstance(name, int) for name in names):
        log.warning(
            "patches without a slide are split one by one, which flatters validation",
            patches=unknown,
        )
    numbers: dict[str | int, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])
