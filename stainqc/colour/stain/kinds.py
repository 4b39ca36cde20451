"""The kinds of stain that are told apart."""

from enum import StrEnum
from typing import Self


class StainKind(StrEnum):
    HE = "H&E"
    IHC = "IHC"
    """Immunohistochemistry, and in situ hybridization with a chromogen."""
    SPECIAL = "special"
    """Any other stain of a section, such as PAS, silver or a trichrome."""
    CYTOLOGY = "cytology"
    UNSTAINED = "unstained"
    UNSURE = "unsure"

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        """Case does not count, and `he` serves where an ampersand would need quoting."""
        spelt = str(value).lower()
        return next((kind for kind in cls if spelt in (kind.lower(), kind.name.lower())), None)

    @property
    def phrase(self) -> str:
        """Completes "The slide looks like"."""
        return _PHRASES.get(self, self.value)


_PHRASES = {
    StainKind.IHC: "an immunostain",
    StainKind.SPECIAL: "a special stain",
    StainKind.UNSTAINED: "an unstained section",
}
