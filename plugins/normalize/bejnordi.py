"""Bejnordi et al. 2016: match nuclei and eosin separately in hue, saturation and density."""

from collections.abc import Callable

import numpy as np

from stainqc.colour import (
    ColourMap,
    Colours,
    Normalizer,
    Palette,
    Sample,
    optical_density,
    transmitted,
)

# From densities to their mean, and to the two chromatic axes of the HSD model times that mean.
_TO_HSD = np.array([[1, 2, 0], [1, -1, 3**0.5], [1, -1, -(3**0.5)]], np.float32) / 3
_FROM_HSD = np.linalg.inv(_TO_HSD)
_QUANTILES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
# The spread of chroma that noise alone gives.
_CHROMA_NOISE = 0.01
_FAINT_DENSITY = 0.01


class Bejnordi(Normalizer):
    """Matches the density histogram, and the chroma of detected nuclei and of eosin."""

    name = "bejnordi"

    def mapping(self, sample: Sample, target: Palette) -> ColourMap:
        have, want = _hsd(sample.density), _hsd(target.density)
        curve = self._density_curve(have[:, 0], want[:, 0])
        nuclear = _membership(have, sample.nuclear)
        shares = nuclear(have), _membership(want, target.nuclear)(want)
        nuclei = self._chroma_match(have, shares[0], want, shares[1])
        eosin = self._chroma_match(have, 1 - shares[0], want, 1 - shares[1])

        def match(colours: Colours) -> Colours:
            hsd = _hsd(optical_density(colours, sample.glass))
            share = nuclear(hsd)[:, None]
            chroma = share * nuclei(hsd[:, 1:]) + (1 - share) * eosin(hsd[:, 1:])
            density = curve(hsd[:, 0])[:, None]
            return transmitted(np.maximum(np.hstack([density, chroma * density]) @ _FROM_HSD, -1))

        return match

    def _density_curve(
        self, have: np.ndarray, want: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        knots, goals = (np.r_[0, np.quantile(values, _QUANTILES)] for values in (have, want))
        steps = np.maximum(np.diff(knots), 1e-6)
        heights = np.r_[0, np.cumsum(steps * self.capped(np.diff(goals) / steps))]
        return lambda density: np.interp(
            density, np.r_[knots, knots[-1] + 3], np.r_[heights, heights[-1] + 3]
        )

    def _chroma_match(self, have, have_weights, want, want_weights):
        (centre, spread), (goal, goal_spread) = (
            _moments(have, have_weights),
            _moments(want, want_weights),
        )
        gain = self.capped(np.sqrt(np.diag(goal_spread) / np.diag(spread)))
        return lambda chroma: (chroma - centre) * gain + goal


def _hsd(density: np.ndarray) -> np.ndarray:
    hsd = density @ _TO_HSD
    hsd[:, 1:] /= np.maximum(hsd[:, :1], _FAINT_DENSITY)
    return hsd


def _moments(hsd, weights):
    weights = weights * hsd[:, 0]
    return np.average(hsd[:, 1:], 0, weights), np.cov(
        hsd[:, 1:].T, aweights=weights
    ) + _CHROMA_NOISE**2 * np.eye(2)


def _membership(hsd, nuclear):
    a, b = hsd[nuclear], hsd[~nuclear]
    w = np.linalg.solve(
        np.cov(a.T) * nuclear.mean() + np.cov(b.T) * (1 - nuclear.mean()) + 1e-4 * np.eye(3),
        a.mean(0) - b.mean(0),
    )
    mid = (a.mean(0) + b.mean(0)) / 2 @ w - np.log(nuclear.mean() / (1 - nuclear.mean()))
    return lambda x: 0.5 + 0.5 * np.tanh((x @ w - mid) / 4)
