"""The smooth function of colour alone that comes closest to what a network did."""

from collections.abc import Callable

import numpy as np

from ..density import Colours, optical_density, transmitted

_PAIRS = 16384
_BUMPS = 48
# In standard deviations of the colours along their own axes.
_BUMP_WIDTH = 1.5
_RIDGE = 1e-4
# The spread of density that rounding to 8 bits gives to any axis.
_ROUNDING = 0.005


def distil(
    before: np.ndarray, after: np.ndarray, glass: np.ndarray
) -> Callable[[Colours], Colours]:
    """Linear in density, which is safe far from the colours seen, plus bumps among them."""
    rng = np.random.default_rng(0)
    picks = rng.choice(len(before), _PAIRS)
    source, target = optical_density(before[picks], glass), optical_density(after[picks])
    variances, axes = np.linalg.eigh(np.cov(source.T))
    whiten = (axes / np.sqrt(variances + _ROUNDING**2) / _BUMP_WIDTH).astype(np.float32)
    centres = source[:_BUMPS] @ whiten

    def terms(density: np.ndarray) -> np.ndarray:
        points = density @ whiten
        distances = (points**2).sum(1)[:, None] - 2 * points @ centres.T + (centres**2).sum(1)
        bumps = np.exp(-np.minimum(distances, 40) / 2)
        return np.column_stack([np.ones(len(points), np.float32), points, bumps])

    # An error of density shows in proportion to the light that is left.
    visible = np.sqrt(transmitted(target).mean(1, keepdims=True, dtype=np.float64) / 255)
    design = terms(source) * visible
    ridge = _RIDGE * _PAIRS * np.eye(design.shape[1])
    weights = np.linalg.solve(design.T @ design + ridge, design.T @ ((target - source) * visible))

    def mapping(colours: Colours) -> Colours:
        density = optical_density(colours, glass)
        return transmitted(np.maximum(density + terms(density) @ weights.astype(np.float32), -1))

    return mapping
