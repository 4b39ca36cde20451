"""What OME-XML says of each image, beyond the layout that tifffile takes from it."""

import re
from dataclasses import dataclass
from typing import Any

from tifffile import TiffFile, xml2dict

MICRONS_IN = {"pm": 1e-6, "Å": 1e-4, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6, "in": 25_400.0}
# Writers use the micro sign, the Greek letter and plain letters alike.
MICRONS_IN |= dict.fromkeys(("\u00b5m", "\u03bcm", "um", "micron", "microns"), 1.0)
# Red, green and blue, as a channel's name and as its colour without the alpha.
_COLOUR_NAMES = ("r(ed)?", "g(reen)?", "b(lue)?")
_COLOURS = (0xFF0000, 0x00FF00, 0x0000FF)


@dataclass(frozen=True)
class OmeImage:
    name: str
    size: tuple[int, int]
    mpp_xy: tuple[float, float] | None
    magnification: float | None
    significant_bits: int | None
    channels: int
    fluorescent: bool
    rgb_order: tuple[int, ...]
    """Which channel is red, which green and which blue."""
    acquisition: dict[str, str]
    """The date, and the microscope's model and serial number."""


def ome_images(tiff: TiffFile) -> list[OmeImage]:
    try:
        root = xml2dict(tiff.ome_metadata or "")["OME"]
    except (SyntaxError, KeyError):  # tifffile then reads the pages as those of a plain TIFF
        return []
    powers = {
        objective.get("ID"): _number(objective.get("NominalMagnification"))
        for instrument in _each(root, "Instrument")
        for objective in _each(instrument, "Objective")
    }
    microscopes = {
        instrument.get("ID"): microscope
        for instrument in _each(root, "Instrument")
        for microscope in _each(instrument, "Microscope")
    }
    return [
        _image(image, pixels, powers, _acquisition(image, microscopes))
        for image in _each(root, "Image")
        for pixels in _each(image, "Pixels")
    ]


def _image(
    image: dict[str, Any],
    pixels: dict[str, Any],
    powers: dict[Any, float | None],
    acquisition: dict[str, str],
) -> OmeImage:
    across, down = (
        (_number(pixels.get(key)) or 0) * MICRONS_IN.get(pixels.get(f"{key}Unit", "um"), 0)
        for key in ("PhysicalSizeX", "PhysicalSizeY")
    )
    channels, objectives = _each(pixels, "Channel"), _each(image, "ObjectiveSettings")
    return OmeImage(
        name=str(image.get("Name", "")),
        size=(pixels["SizeX"], pixels["SizeY"]),
        mpp_xy=(across, down or across) if across else None,
        magnification=powers.get(objectives[0].get("ID")) if objectives else None,
        significant_bits=round(_number(pixels.get("SignificantBits")) or 0) or None,
        channels=pixels["SizeC"],
        fluorescent=any(map(_is_fluorescent, channels)),
        rgb_order=_rgb_order(channels),
        acquisition=acquisition,
    )


def _acquisition(image: dict[str, Any], microscopes: dict[Any, dict[str, Any]]) -> dict[str, str]:
    stated = dict(image)
    for reference in _each(image, "InstrumentRef"):
        stated |= microscopes.get(reference.get("ID"), {})
    keys = ("AcquisitionDate", "Model", "SerialNumber")
    return {f"ome.{key}": str(stated[key]) for key in keys if stated.get(key)}


def _is_fluorescent(channel: dict[str, Any]) -> bool:
    method = f"{channel.get('IlluminationType')} {channel.get('ContrastMethod')}"
    return "fluorescence" in method.lower() or "ExcitationWavelength" in channel


def _rgb_order(channels: list[dict[str, Any]]) -> tuple[int, ...]:
    names = [str(channel.get("Name")) for channel in channels]
    colours = [round(_number(channel.get("Color")) or 0) >> 8 & 0xFFFFFF for channel in channels]
    by_name = [
        index
        for pattern in _COLOUR_NAMES
        for index, name in enumerate(names)
        if re.fullmatch(pattern, name, re.I)
    ]
    by_colour = [colours.index(colour) for colour in _COLOURS if colour in colours]
    return next((tuple(one) for one in (by_name, by_colour) if sorted(one) == [0, 1, 2]), (0, 1, 2))


def _each(element: Any, name: str) -> list[dict[str, Any]]:
    """xml2dict gives a lone child as itself, and several as a list."""
    found = element.get(name) if isinstance(element, dict) else None
    return [one for one in (found if isinstance(found, list) else [found]) if isinstance(one, dict)]


def _number(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) else None
