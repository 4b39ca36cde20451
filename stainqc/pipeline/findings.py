"""What a stage gives back: its findings, and the flags that it raises on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from stainqc.geometry import Region

if TYPE_CHECKING:
    import numpy as np

    from stainqc.mask import Mask


TISSUE, USABLE = "tissue", "usable"
"""The two masks that mean something to the host."""


class Verdict(StrEnum):
    """From best to worst."""

    PASS = "pass"
    REVIEW = "review"
    RESCAN = "rescan"


@dataclass(frozen=True)
class Flag:
    """One reason: a sentence that says what, where, how much and what to do."""

    verdict: Verdict
    reason: str
    region: Region | None = None
    stage: str = ""
    """Filled in by the host."""
    # Not compared, so that a flag that was stored without one is still the same flag.
    cause: str = field(default="", compare=False)
    """A word or two by which reports count it, such as `folds`. Unset: its stage's name."""


def note(reason: str, region: Region | None = None) -> Flag:
    """Worth knowing, but no cause to hold the slide."""
    return Flag(Verdict.PASS, reason, region)


def review(reason: str, region: Region | None = None, *, cause: str = "") -> Flag:
    return Flag(Verdict.REVIEW, reason, region, cause=cause)


def rescan(reason: str, region: Region | None = None, *, cause: str = "") -> Flag:
    return Flag(Verdict.RESCAN, reason, region, cause=cause)


@dataclass(frozen=True)
class Findings:
    """What a stage measured. The host stores all of it; `judge` sees the first three."""

    measurements: Mapping[str, float] = field(default_factory=dict)
    """Finite numbers in physical units, or shares of 1."""
    regions: Mapping[str, Sequence[Region]] = field(default_factory=dict)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """Small JSON values, such as the colours found or a fitted transform."""
    masks: Mapping[str, "Mask"] = field(default_factory=dict)
    arrays: Mapping[str, "np.ndarray"] = field(default_factory=dict)
    """Numeric arrays that the stage's correction is rebuilt from."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Further files for the slide's folder, by name, such as a heat map."""

    def region(self, name: str) -> Region | None:
        """The first region of this name, which by custom is the largest."""
        return next(iter(self.regions.get(name, ())), None)
