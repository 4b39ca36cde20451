"""The colour of each mask, the same in the overview, in QuPath and on the page."""

from .legend import Legend


def colour_of(mask: str) -> tuple[int, int, int]:
    return Legend.of().mask(mask).rgb
