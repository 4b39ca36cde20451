"""Patches normalized as the normalize stage would: one fit for each slide."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import structlog

from stainqc import fit_normalization
from stainqc.colour import Template

from .store import new_store, open_store

log = structlog.get_logger()

# More patches than this do not improve a fit, and would all be in memory at once.
_PATCHES_A_FIT = 256


@dataclass(frozen=True)
class Normalizing:
    method: str
    mpp: float | None = None
    template: Template | Path | None = None
    model: Path | None = None

    def store(self, original: Path, slides: list[np.ndarray], path: Path) -> int:
        """Returns how many patches keep their colours, because their slide's fit was declined."""
        pixels, left_alone = open_store(original), 0
        with new_store(path, pixels.shape) as store:
            for members in slides:
                fit = fit_normalization(
                    sample_of(pixels, members),
                    self.method,
                    self.template,
                    mpp=self.mpp,
                    model=self.model,
                )
                left_alone += len(members) if fit.declined else 0
                for start in range(0, len(members), _PATCHES_A_FIT):
                    part = members[start : start + _PATCHES_A_FIT]
                    store[part] = fit(pixels[part])
        if left_alone:
            log.warning("some patches are not normalized", method=self.method, patches=left_alone)
        return left_alone


def sample_of(pixels: np.ndarray, members: np.ndarray) -> np.ndarray:
    return np.asarray(pixels[members[:: -(-len(members) // _PATCHES_A_FIT)]])
