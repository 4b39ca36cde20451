"""Bejnordi et al. 2016: match nuclei, eosin and glass in hue, saturation and density (HSD)."""

from collections.abc import Callable

import numpy as np

from stainqc import NotApplicable
from stainqc.colour import (
    Blood,
    ColourMap,
    Colours,
    Normalizer,
    Palette,
    Sample,
    optical_density,
    transmitted,
)

Function = Callable[[np.ndarray], np.ndarray]

# From densities to their mean, and to HSD's two chromatic axes times that mean.
_TO_HSD = np.array([[1, 2, 0], [1, -1, 3**0.5], [1, -1, -(3**0.5)]], np.float32) / 3
_FROM_HSD = np.linalg.inv(_TO_HSD)
_FAINT_DENSITY = 0.01
# Tone is matched on pixels with this share of the density at which the average dye lies.
# Fainter ones are lost in the noise of a pale scan, so it would be matched on other tissue.
_SOLID_SHARE = 0.2
# Beyond these quantiles the tone curve bends to meet glass and black.
_TONE_QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 0.998)
_DARKEST_TONE = 0.97
# Tissue keeps its own contrast within these shares of the template's.
_CONTRAST_RANGE = (1.0, 1.15)
# A steeper last stretch would turn the noise of a dark slide's densest parts into speckle.
_STEEPEST_TO_BLACK = 2.5
# A vivid scanner's colours are all toned down alike, by no more than this factor.
_LEAST_SATURATION = 0.6
# A class's spread of chroma is never amplified. Along the second axis the two dyes hardly differ,
# so most of the template's spread there is noise, and is not copied.
_CHROMA_SPREAD_KEPT = np.array([1.1, 0.4])
_CHROMA_NOISE = 0.01
# Most pixels hold both dyes, so the classes blend over a wider range than a classifier's would.
_CLASS_SOFTNESS = 2.0
# A slide that is redder than the template may have few nuclei, so it keeps this share of that.
_PINK_KEPT, _PINK = 0.4, np.array([-1.0, 0.5])


class Bejnordi(Normalizer):
    """Matches the tissue's density, and the chroma of detected nuclei and of eosin separately."""

    name = "bejnordi"

    def mapping(self, sample: Sample, target: Palette) -> ColourMap:
        have, want = _hsd(sample.density), _hsd(target.density)
        # Blood says nothing of the stain. Taken for eosin, it would turn the whole slide blue.
        ours, theirs = (1 - Blood(one).share(one.density) for one in (sample, target))
        tone = self._tone_curve(_solid(have[:, 0]), _solid(want[:, 0]))
        (centre, _), (goal, _) = _moments(have, ours), _moments(want, theirs)
        turn = _turn(centre, goal)
        have = have @ turn
        nuclear_share = _classifier(have, sample.nuclear)
        here, there = nuclear_share(have), _classifier(want, target.nuclear)(want)
        as_nucleus, as_eosin = (
            _chroma_match(_moments(have, ours * own), _moments(want, theirs * other))
            for own, other in ((here, there), (1 - here, 1 - there))
        )
        pinker = _own_pink(centre, goal)

        def match(colours: Colours) -> Colours:
            hsd = _hsd(optical_density(colours, sample.glass)) @ turn
            share = nuclear_share(hsd)[:, None]
            chroma = share * as_nucleus(hsd[:, 1:]) + (1 - share) * (as_eosin(hsd[:, 1:]) + pinker)
            density = tone(hsd[:, :1])
            return transmitted(np.maximum(np.hstack([density, chroma * density]) @ _FROM_HSD, -1))

        return match

    def _tone_curve(self, have: np.ndarray, want: np.ndarray) -> Function:
        """Matches the amount of dye, as a longer bath would, then the mean and spread of darkness.

        Matching whole histograms would distort structure.
        """
        densities = np.quantile(have, _TONE_QUANTILES)
        gain = self.capped(want.mean() / have.mean())
        restained, want = _darkness(gain * have), _darkness(want)
        contrast = np.clip(restained.std() / want.std(), *_CONTRAST_RANGE) * want.std()
        knots, stretch = _darkness(densities), self.capped(contrast / restained.std())
        goals = (_darkness(gain * densities) - restained.mean()) * stretch + want.mean()
        lightest = np.maximum(knots / self.max_gain, 1 - _STEEPEST_TO_BLACK * (1 - knots))
        goals = np.minimum(np.maximum(goals, lightest), _DARKEST_TONE)

        def curve(density: np.ndarray) -> np.ndarray:
            darkness = np.interp(_darkness(density), np.r_[0, knots, 1], np.r_[0, goals, 1])
            return -np.log10(1 - darkness, dtype=np.float32)

        return curve


def _solid(density: np.ndarray) -> np.ndarray:
    return density[density > _SOLID_SHARE * np.average(density, weights=density)]


def _darkness(density: np.ndarray) -> np.ndarray:
    return 1 - 10**-density


def _hsd(density: np.ndarray) -> np.ndarray:
    hsd = density @ _TO_HSD
    hsd[:, 1:] /= np.maximum(hsd[:, :1], _FAINT_DENSITY)
    return hsd


def _classifier(hsd: np.ndarray, nuclear: np.ndarray) -> Function:
    """How nuclear a colour is, from 0 to 1: a linear discriminant of the detected nuclei."""
    nuclei, rest = hsd[nuclear], hsd[~nuclear]
    if min(len(nuclei), len(rest)) < 2:
        raise NotApplicable("no nuclei can be found")
    prior = nuclear.mean()
    within = prior * np.cov(nuclei.T) + (1 - prior) * np.cov(rest.T) + _CHROMA_NOISE**2 * np.eye(3)
    axis = np.linalg.solve(within, nuclei.mean(0) - rest.mean(0))
    middle = (nuclei.mean(0) + rest.mean(0)) / 2 @ axis - np.log(prior / (1 - prior))
    return lambda colours: 0.5 + 0.5 * np.tanh((colours @ axis - middle) / (2 * _CLASS_SOFTNESS))


def _moments(hsd: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and spread of a class's chroma, which dense pixels show best."""
    weights = shares * hsd[:, 0]
    weights /= weights.sum()
    centre = weights @ hsd[:, 1:]
    return centre, np.sqrt(weights @ (hsd[:, 1:] - centre) ** 2 + _CHROMA_NOISE**2)


def _turn(centre: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """The matrix on HSD that gives one hue the other's. A scanner turns all hues alike."""
    angle = np.arctan2(*goal[::-1]) - np.arctan2(*centre[::-1])
    scale = max(_toning_down(centre, goal), _LEAST_SATURATION)
    cosine, sine = scale * np.cos(angle), scale * np.sin(angle)
    return np.array([[1, 0, 0], [0, cosine, sine], [0, -sine, cosine]], np.float32)


def _toning_down(centre: np.ndarray, goal: np.ndarray) -> float:
    return min(float(np.hypot(*goal) / np.hypot(*centre)), 1)


def _own_pink(centre: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """What is added to the eosin's chroma, or bare stroma would be dyed like a mix with nuclei."""
    # A scanner's vivid colours are not redness.
    return _PINK_KEPT * max(goal[0] - centre[0] * _toning_down(centre, goal), 0) * _PINK


def _chroma_match(have: tuple[np.ndarray, ...], want: tuple[np.ndarray, ...]) -> Function:
    (centre, spread), (goal, goal_spread) = have, want
    gain = np.minimum(_CHROMA_SPREAD_KEPT * goal_spread / spread, 1)
    return lambda chroma: (chroma - centre) * gain + goal
