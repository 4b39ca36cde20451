"""The parts of a tissue that dyes bind to, worked out from its H&E."""

from functools import cached_property

import cv2
import numpy as np

from stainqc.colour import Dyes


class Structures:
    """Each is a map of about 0 to 1. Those that are not cached are drawn anew each time."""

    def __init__(self, density: np.ndarray, rng: np.random.Generator) -> None:
        self._rng = rng
        self._total = density.mean(2).clip(0)
        # JPEG keeps colour coarser than brightness, so only the dyes' shares come from colour.
        amounts = (_blurred(density, 0.7) @ Dyes.typical().unmixing).clip(0) + 0.004
        self._blue_share = amounts[..., 0] / amounts.sum(2)

    @cached_property
    def tissue(self) -> np.ndarray:
        return _scaled(self._total, 90)

    @cached_property
    def nuclei(self) -> np.ndarray:
        blue = _scaled(self._total * self._blue_share**1.5, 99)
        return (blue - self._rng.uniform(0.05, 0.3)).clip(0) * 1.2

    @cached_property
    def cytoplasm(self) -> np.ndarray:
        return _scaled(self._total * (1.15 - self._blue_share), 90)

    @cached_property
    def cells(self) -> np.ndarray:
        """What lies near nuclei, as against the stroma."""
        near = _blurred(self.nuclei, self._rng.uniform(2, 5))
        return self._top(near, self._rng.uniform(0.15, 0.6))

    @property
    def cell_bodies(self) -> np.ndarray:
        return self.cells * self.cytoplasm

    @property
    def stroma(self) -> np.ndarray:
        return (1 - self.cells) * self.cytoplasm

    @property
    def fibres(self) -> np.ndarray:
        """Basement membranes, reticulin and cell borders."""
        ridges = self.cytoplasm - _blurred(self.cytoplasm, 2.5)
        return self._top(ridges, self._rng.uniform(0.04, 0.2)) * self.cytoplasm

    @property
    def foci(self) -> np.ndarray:
        """Mucin, amyloid, or a group of positive cells."""
        return self._patches(0.02, 0.4) * np.sqrt(self.tissue.clip(0, 1))

    @property
    def some_nuclei(self) -> np.ndarray:
        return self._patches(0.05, 0.9) * self.nuclei

    @property
    def marker(self) -> np.ndarray:
        """Wherever an antibody might bind."""
        places = ("some_nuclei", "cell_bodies", "foci", "fibres", "cytoplasm")
        return getattr(self, places[self._rng.integers(len(places))])

    @property
    def relief(self) -> np.ndarray:
        """Unstained tissue shows by refraction, which outlines it."""
        outlines = np.abs(self.tissue - _blurred(self.tissue, 1.5))
        share = self._rng.uniform(0, 1)
        return _scaled(share * 3 * outlines + (1 - share) * self.tissue, 99)

    @property
    def red_cells(self) -> np.ndarray:
        """The background of a smear."""
        discs = np.zeros(self._total.shape, np.float32)
        radius = int(self._rng.integers(1, 6))
        count = int(discs.size / radius**2 * self._rng.uniform(0, 0.5) ** 2)
        for row, column in self._rng.integers(0, discs.shape, (count, 2)).tolist():
            cv2.circle(discs, (column, row), radius, self._rng.uniform(0.6, 1), cv2.FILLED)
        return _blurred(discs, 0.8)

    def loose_cells(self) -> np.ndarray:
        """Where cells would be left if they were shed onto glass, singly and in sheets."""
        near = _blurred(self.nuclei, self._rng.uniform(1.5, 3.5)) * self._patches(0.05, 0.95)
        share = np.exp(self._rng.uniform(np.log(0.01), np.log(0.8)))
        return _blurred((near > np.quantile(near, 1 - share)).astype(np.float32), 0.7)

    def _patches(self, least: float, most: float) -> np.ndarray:
        noise = self._rng.standard_normal(self._total.shape, np.float32)
        return self._top(_blurred(noise, self._rng.uniform(2.5, 9)), self._rng.uniform(least, most))

    @staticmethod
    def _top(values: np.ndarray, share: float) -> np.ndarray:
        edge = np.quantile(values[::2, ::2], 1 - share)
        return ((values - edge) / (0.5 * values.std() + 1e-6) + 0.5).clip(0, 1)


def _blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def _scaled(values: np.ndarray, percentile: float) -> np.ndarray:
    # Fat is nearly all glass, whose noise must not be taken for tissue.
    low, high = np.percentile(values[::2, ::2], (percentile, 99.5))
    return (values / max(low, 0.4 * high, 0.01)).clip(0, 1.5)
