"""The colours of haematoxylin and eosin, as directions in optical density."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .density import denser_half

# Macenko's robust extremes: the angles that 1% of pixels lie beyond.
_EXTREMES = (1, 99)


@dataclass(frozen=True, eq=False)
class Dyes:
    haematoxylin: NDArray[np.float32]
    """Optical density in red, green and blue, of length 1."""
    eosin: NDArray[np.float32]

    @classmethod
    def typical(cls) -> Self:
        return cls(_unit(np.array([0.65, 0.70, 0.29])), _unit(np.array([0.15, 0.90, 0.40])))

    @classmethod
    def estimate(cls, density: np.ndarray) -> Self:
        """Macenko's method on N × 3 densities of stained pixels."""
        dense = denser_half(density)
        _, axes = np.linalg.eigh((dense.T @ dense).astype(np.float64))
        along, across = (
            (axes[:, 2] * np.sign(axes[:, 2].sum())).astype("f4"),
            axes[:, 1].astype("f4"),
        )
        angles = np.percentile(np.arctan2(dense @ across, dense @ along), _EXTREMES)
        # No dye gives out light, so a negative part is noise.
        first, second = (
            _unit(np.maximum(along * np.cos(a) + across * np.sin(a), 0)) for a in angles
        )
        typical = cls.typical()
        swapped = (first - second) @ (typical.haematoxylin - typical.eosin) < 0
        return cls(second, first) if swapped else cls(first, second)

    @property
    def matrix(self) -> NDArray[np.float32]:
        """2 × 3: amounts of the dyes times this are densities."""
        return np.stack([self.haematoxylin, self.eosin])

    @cached_property
    def unmixing(self) -> NDArray[np.float32]:
        """3 × 2: densities times this are the amounts of the dyes that come closest."""
        return np.linalg.pinv(self.matrix)

    @property
    def separation_degrees(self) -> float:
        return float(np.degrees(np.arccos(np.clip(self.haematoxylin @ self.eosin, -1, 1))))

    def amounts(self, density: np.ndarray) -> NDArray[np.float32]:
        """N × 2: the haematoxylin and eosin that come closest to each density."""
        return density @ self.unmixing


def _unit(vector: np.ndarray) -> NDArray[np.float32]:
    return (vector / max(float(np.linalg.norm(vector)), 1e-9)).astype(np.float32)
