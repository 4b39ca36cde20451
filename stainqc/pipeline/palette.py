"""The colour of each mask, the same in the overview, in QuPath and on the page."""

import colorsys
import zlib

_COLOURS = {
    "tissue": (0, 158, 115),
    "usable": (120, 200, 80),
    "circled": (86, 180, 233),
    "ink": (0, 114, 255),
    "opaque": (213, 0, 0),
    "suspect": (255, 200, 0),
    "blur": (255, 120, 0),
    "fold": (200, 0, 200),
    "bubble": (0, 200, 200),
    "edge": (110, 110, 110),
    "dust": (120, 70, 20),
    "stripe": (130, 80, 255),
    "missing": (255, 0, 110),
}


def colour_of(mask: str) -> tuple[int, int, int]:
    if mask in _COLOURS:
        return _COLOURS[mask]
    hue = zlib.crc32(mask.encode()) % 360 / 360
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.9, 0.85))
    return red, green, blue
