"""The measurements from which drift is followed, as `stain` or its replacement gives them."""

from stainqc.colour.stain.kinds import StainKind

_PREFIX = "stain."
HUE, SATURATION, STRENGTH, HAEMATOXYLIN, EOSIN = (
    _PREFIX + quantity for quantity in ("hue", "saturation", "strength", "haematoxylin", "eosin")
)

FOLLOWED = {
    StainKind.HE: (HUE, SATURATION, HAEMATOXYLIN, EOSIN),
    StainKind.IHC: (HUE, SATURATION, STRENGTH),
    StainKind.SPECIAL: (HUE, SATURATION, STRENGTH),
    StainKind.CYTOLOGY: (HUE, SATURATION, STRENGTH),
}
"""Each kind of stain is followed apart."""


def marker_of(kind: StainKind) -> str:
    """The measurement that is 1 on slides of this kind."""
    return key_of(f"is_{kind.name.lower()}")


def key_of(quantity: str) -> str:
    return _PREFIX + quantity


def quantity_of(key: str) -> str:
    return key.removeprefix(_PREFIX)
