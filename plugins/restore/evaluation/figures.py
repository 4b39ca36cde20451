"""The figures of a report, and whether they meet their targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from .measures import Measures

CALLED_CLEAN_TARGET = 0.98
GRADIENT_TARGET = 0.95
NUCLEI_TARGET = 0.95
# A classifier that is right less often than this, on either kind of patch, proves nothing.
TRUSTED_ACCURACY = 0.95
# Doing nothing correlates perfectly, so the correlation counts only if this share is called clean.
_INK_GONE = 0.5


@dataclass(frozen=True)
class Row:
    """None stands for what could not be measured."""

    ink: str
    category: str
    patches: int
    inked_called_clean: float | None
    restored_called_clean: float | None
    gradient_correlation: float | None
    twin_gradient_correlation: float | None
    delta_e_before: float | None
    delta_e_after: float | None
    nuclei_before: int | None
    nuclei_after: int | None
    nuclei_of_twin: int | None
    nuclei_recovered: float | None
    nuclei_invented: int | None

    @classmethod
    def of(cls, ink: str, category: str, found: Measures) -> Self:
        of_twin = _total(found.nuclei_of_twin)
        return cls(
            ink,
            category,
            len(found.restored_called_clean),
            mean(found.inked_called_clean),
            mean(found.restored_called_clean),
            mean(found.gradient_correlation),
            mean(found.twin_gradient_correlation),
            mean(found.delta_e_before),
            mean(found.delta_e_after),
            _total(found.nuclei_before),
            _total(found.nuclei_after),
            of_twin,
            sum(found.nuclei_recovered) / of_twin if of_twin else None,
            _total(found.nuclei_invented),
        )


@dataclass(frozen=True)
class Accuracy:
    """The classifier's own, on patches of slides that it was not trained on."""

    steps: int
    inked_patches: int
    on_inked: float | None
    clean_patches: int
    on_clean: float | None

    @property
    def trusted(self) -> bool:
        return min(self.on_inked or 0, self.on_clean or 0) >= TRUSTED_ACCURACY


@dataclass(frozen=True)
class Outcome:
    validation: str
    ink: str
    paper: str
    target: str
    result: str
    met: bool | None
    """None if the result cannot be judged."""


def outcomes(row: Row, accuracy: Accuracy) -> list[Outcome]:
    """For all the ink of one origin that is not opaque."""
    found = []
    if row.restored_called_clean is not None and row.gradient_correlation is not None:
        clean = f"{row.restored_called_clean:.1%}"
        met = row.restored_called_clean >= CALLED_CLEAN_TARGET
        doubt = "" if accuracy.trusted else ", by a classifier too weak to trust"
        found.append(
            Outcome(
                "Restored patches called clean",
                row.ink,
                "97%",
                f"{CALLED_CLEAN_TARGET:.0%}",
                clean + doubt,
                met if accuracy.trusted else None,
            )
        )
        gone = f"{clean} called clean"
        if row.delta_e_after is not None:
            gone += f" and ΔE00 from {row.delta_e_before:.1f} to {row.delta_e_after:.1f}"
        met = row.gradient_correlation >= GRADIENT_TARGET and row.restored_called_clean > _INK_GONE
        found.append(
            Outcome(
                "Gradient correlation with the input",
                row.ink,
                "0.93",
                f"{GRADIENT_TARGET}, with the ink gone",
                f"{row.gradient_correlation:.3f}, with {gone}",
                met if accuracy.trusted else None,
            )
        )
    return [*found, _nuclei(row)]


def _nuclei(row: Row) -> Outcome:
    name, paper = "Nuclei under the ink", "more after"
    if row.nuclei_before is None or row.nuclei_after is None:
        return Outcome(name, row.ink, paper, paper, "the scale is unknown or too coarse", None)
    counts = f"{row.nuclei_before:,} before, {row.nuclei_after:,} after"
    if row.nuclei_recovered is None:
        return Outcome(name, row.ink, paper, paper, counts, row.nuclei_after > row.nuclei_before)
    return Outcome(
        name,
        row.ink,
        paper,
        f"{NUCLEI_TARGET:.0%} of the twin's, none invented",
        f"{counts}: {row.nuclei_recovered:.1%} of the twin's, {row.nuclei_invented} invented",
        row.nuclei_recovered >= NUCLEI_TARGET and not row.nuclei_invented,
    )


def mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def _total(counts: Sequence[int]) -> int | None:
    return sum(counts) if counts else None
