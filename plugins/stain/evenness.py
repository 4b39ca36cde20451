"""Whether one side of the tissue is stained more weakly than the rest."""

import functools
import operator

import numpy as np

from stainqc import Box
from stainqc.colour import Dyes, Field, Sample, optical_density

# With fewer, one side is a handful of fields, and may be one layer of an organ's wall.
_MIN_FIELDS = 32
# Fat and loose stroma are pale on average, but their nuclei and membranes are not.
_PERCENTILE = 98
# In solid tissue the median pixel has this share of the density of those.
_SOLID_SHARE = 0.15
_DIRECTIONS = 12
# A slide that stood partly out of a bath is pale beyond a straight line.
_SIDE_SHARES = (0.25, 0.4)
# Added to each strength, so that a dye which is faint everywhere gives no ratio of noise.
_FAINT_DENSITY = 0.02


def palest_side(sample: Sample) -> tuple[float, Box] | None:
    """The share of their strength that both dyes lack on the palest side, and its box.

    Other tissue on one side has less of one dye but seldom of both.
    """
    fields = [field for field in sample.fields if _is_solid(field, sample.glass)]
    if len(fields) < _MIN_FIELDS:
        return None
    dyes = Dyes.typical()
    strengths = np.array([_strengths(field, dyes, sample.glass) for field in fields])
    places = np.array([(field.box.x, field.box.y) for field in fields])
    sides = []
    for angle in np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False):
        order = np.argsort(places @ (np.cos(angle), np.sin(angle)), kind="stable")
        for share in _SIDE_SHARES:
            side, rest = np.split(order, [round(share * len(order))])
            # Three quarters of the side must be pale.
            left = np.percentile(strengths[side], 75, axis=0) / np.percentile(
                strengths[rest], 60, axis=0
            )
            sides.append((1 - float(left.max()), side))
    lack, side = max(sides, key=operator.itemgetter(0))
    return max(lack, 0), functools.reduce(operator.or_, (fields[index].box for index in side))


def _is_solid(field: Field, glass: np.ndarray) -> bool:
    """Fat is mostly as clear as glass, however well it is stained."""
    if field.usable.mean() <= 0.5:
        return False
    green = optical_density(field.pixels[::3, ::3, 1][field.usable[::3, ::3]], glass[1])
    middle, densest = np.percentile(green, (50, _PERCENTILE))
    return bool(middle > _SOLID_SHARE * densest)


def _strengths(field: Field, dyes: Dyes, glass: np.ndarray) -> np.ndarray:
    colours = field.pixels.reshape(-1, 3).take(np.flatnonzero(field.usable)[::7], 0)
    amounts = dyes.amounts(optical_density(colours, glass))
    return np.maximum(np.percentile(amounts, _PERCENTILE, axis=0), 0) + _FAINT_DENSITY
