"""Which kind of stain a slide has: the one that the lab states, or else the one that it shows."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from stainqc.colour import StainKind

# Between this and the least probability for H&E, the answer is `unsure`.
_SURELY_NOT_HE = 0.25
# Holding a slide takes more certainty than naming its stain.
_SURELY_UNSTAINED = 0.8
# A stain that is not H&E, and not plainly one of these, is just another stain.
_NAMED, _PLAINLY = (StainKind.IHC, StainKind.CYTOLOGY), 0.5
_OWN_WORDS: dict[str, StainKind] = {kind: kind for kind in (*_NAMED, StainKind.SPECIAL)}
_OWN_WORDS |= dict.fromkeys(("HE", "H[&+_ -]E", "H & E", "H and E"), StainKind.HE)


def stated_kind(
    name: str, stain: str | None, patterns: Mapping[str, StainKind]
) -> StainKind | None:
    """By the lab's word for the slide's stain, or else by the file's name."""
    words = {**_OWN_WORDS, **patterns}
    return (_first_match(stain, words) if stain else None) or _first_match(name, patterns)


def _first_match(text: str, patterns: Mapping[str, StainKind]) -> StainKind | None:
    matching = (kind for one, kind in patterns.items() if fnmatchcase(text.lower(), one.lower()))
    return next(matching, None)


def seen_kind(probabilities: Mapping[StainKind, float], min_he_probability: float) -> StainKind:
    he, unstained = probabilities[StainKind.HE], probabilities[StainKind.UNSTAINED]
    if he >= min_he_probability:
        return StainKind.HE
    if unstained >= _SURELY_UNSTAINED:
        return StainKind.UNSTAINED
    if he + unstained > _SURELY_NOT_HE:
        return StainKind.UNSURE
    return next((kind for kind in _NAMED if probabilities[kind] > _PLAINLY), StainKind.SPECIAL)
