"""What a stage says about its masks and measurements, so that the host need not know them."""

import colorsys
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from stainqc.errors import PluginError

SHARE = "share"
"""The unit of a share of 1, which people are shown as a percentage."""
_UNIT_BY_ENDING = {"mm2": "mm²", "mm": "mm", "um": "µm", "degrees": "°", "share": SHARE}


@dataclass(frozen=True)
class MaskInfo:
    description: str = ""
    colour: str = ""
    """Such as `#ff7800`. Unset: one that follows from the mask's name."""
    spoils: bool = False
    """Whether tissue under it is left out of `usable`."""
    drawn: Literal["filled", "outline", "hidden"] = "filled"
    """How the overview shows it."""
    limits: bool = False
    """Whether the checks, `usable` and the tiles keep to what is inside it."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"(#[0-9a-fA-F]{6})?", str(self.colour)):
            raise PluginError(f'a colour is written like "#ff7800", not {self.colour!r}')
        if self.drawn not in ("filled", "outline", "hidden"):
            raise PluginError(f"a mask is drawn filled, outline or hidden, not {self.drawn!r}")

    @property
    def rgb(self) -> tuple[int, int, int]:
        red, green, blue = bytes.fromhex(self.colour[1:])
        return red, green, blue


@dataclass(frozen=True)
class MeasurementInfo:
    label: str
    """A few words that a lab manager understands."""
    unit: str = ""
    """Such as `mm²`; `share` for a share of 1; nothing for a count or a score."""
    description: str = ""
    prominence: Literal["headline", "usual", "detail"] = "usual"
    """A headline is shown first, and a detail only when it is asked for."""

    def __post_init__(self) -> None:
        if self.prominence not in ("headline", "usual", "detail"):
            raise PluginError(f"a prominence is headline, usual or detail, not {self.prominence!r}")


def mask_info(declared: Mapping[str, MaskInfo], name: str) -> MaskInfo:
    """The declaration of this mask, which always has a colour."""
    info = declared.get(name, MaskInfo())
    if info.colour:
        return info
    hue = zlib.crc32(name.encode()) % 360 / 360
    levels = (round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.9, 0.85))
    return replace(info, colour=f"#{bytes(levels).hex()}")


def measurement_info(declared: Mapping[str, MeasurementInfo], name: str) -> MeasurementInfo | None:
    """A `*` in a declared name stands for any text, which replaces the `*` in its words."""
    if name in declared:
        return declared[name]
    for pattern, info in declared.items():
        if match := re.fullmatch(re.escape(pattern).replace(r"\*", "(.+)"), name):
            part = match[1].replace("_", " ")
            label, description = (
                text.replace("*", part) for text in (info.label, info.description)
            )
            return replace(info, label=_capitalized(label), description=description)
    return None


def guessed_info(key: str) -> MeasurementInfo:
    """For an undeclared `stage.name`: its own words, and the unit that its name ends with."""
    *words, ending = re.split(r"[._]", key)
    unit = "" if words[-1:] == ["per"] else _UNIT_BY_ENDING.get(ending, "")
    return MeasurementInfo(_capitalized(" ".join(words if unit else [*words, ending])), unit)


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]
