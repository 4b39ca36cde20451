"""Whether one side of the tissue is stained more weakly than the rest."""

import functools
import itertools
import operator
from collections.abc import Sequence

import numpy as np

from stainqc import Box
from stainqc.colour import Dyes, Field, Sample, optical_density

# With fewer, one side is a handful of fields, and may be one layer of an organ's wall.
_MIN_FIELDS = 32
# Fat and loose stroma are pale on average, but their nuclei and membranes are not.
_PERCENTILE = 98
# In solid tissue the median pixel has this share of the density of those.
_SOLID_SHARE = 0.15
# Each field gives this many pixels. Steps of the golden ratio do not line up with its rows.
_PIXELS = 1024
_PLACES = np.arange(_PIXELS) * (5**0.5 - 1) / 2 % 1
_DIRECTIONS = 12
# A slide that stood partly out of a bath is pale beyond a straight line.
_SIDE_SHARES = (0.25, 0.4)
# Added to each strength, so that a dye which is faint everywhere gives no ratio of noise.
_FAINT_DENSITY = 0.02


def palest_side(sample: Sample) -> tuple[float, Box] | None:
    """The share of their strength that both dyes lack on the palest side, and its box.

    Other tissue on one side has less of one dye but seldom of both.
    """
    fields = [
        field for field in sample.fields if np.count_nonzero(field.usable) > field.usable.size / 2
    ]
    if len(fields) < _MIN_FIELDS:
        return None
    solid, strengths = _strengths(fields, sample.glass)
    boxes = [field.box for field in itertools.compress(fields, solid)]
    if len(boxes) < _MIN_FIELDS:
        return None
    angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
    places = np.array([(box.x, box.y) for box in boxes]) @ [np.cos(angles), np.sin(angles)]
    orders = np.argsort(places.T, kind="stable")
    sides: list[tuple[float, np.ndarray]] = []
    for share in _SIDE_SHARES:
        side, rest = np.split(orders, [round(share * len(boxes))], axis=1)
        # Three quarters of the side must be pale.
        pale = np.percentile(strengths[solid][side], 75, axis=1)
        usual = np.percentile(strengths[solid][rest], 60, axis=1)
        sides += zip(1 - (pale / usual).max(1), side, strict=True)
    lack, side = max(sides, key=operator.itemgetter(0))
    return max(float(lack), 0), functools.reduce(operator.or_, (boxes[index] for index in side))


def _strengths(fields: Sequence[Field], glass: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which fields are solid tissue, and the strength of both dyes in each."""
    colours = np.stack([_some_colours(field) for field in fields])
    density = optical_density(colours.reshape(-1, 3), glass)
    channels = np.vstack([Dyes.typical().amounts(density).T, density[:, 1]])
    ranked = np.sort(channels.reshape(3, len(fields), _PIXELS))
    densest = ranked[..., _PIXELS * _PERCENTILE // 100]
    # Fat is mostly as clear as glass, however well it is stained.
    solid = ranked[2, :, _PIXELS // 2] > _SOLID_SHARE * densest[2]
    return solid, np.maximum(densest[:2].T, 0) + _FAINT_DENSITY


def _some_colours(field: Field) -> np.ndarray:
    usable = np.flatnonzero(field.usable)
    return field.pixels.reshape(-1, 3).take(usable[(_PLACES * len(usable)).astype(int)], 0)
