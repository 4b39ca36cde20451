"""Every format that OpenSlide opens."""

import math
import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
import openslide
from openslide import lowlevel
from PIL import ImageColor

from stainqc.errors import DamagedSlide, UnsupportedSlide
from stainqc.geometry import Box, Pixels

from .acquisition import scan_time_of, scanner_of
from .czi import CZI_START, check_czi
from .extensions import VENDOR
from .limits import check_size, check_tiles
from .mirax import check_mirax
from .parts import MIRAX, named_parts
from .reader import Reader
from .source import WHITE, Facts, Level, Source, is_printing_resolution, rescaled
from .structure import check_file
from .tiff.structure import check_vendor_tiff, is_tiff
from .unsupported import FLUORESCENCE, refused_by_openslide

_UNSCANNED_MIN_SIDE, _UNSCANNED_MAX_PIXELS = 512, 32_000_000
# Alpha is the top byte of OpenSlide's 32-bit pixels.
_OPAQUE = 0xFF000000


def vendor_of(path: Path) -> str | None:
    """OpenSlide's name for the file's format."""
    return openslide.OpenSlide.detect_format(os.fsencode(path))


class VendorReader(Reader):
    name = "openslide"
    extensions = VENDOR

    def recognises(self, path: Path) -> bool:
        """Also files that are not yet whole enough for OpenSlide to know them."""
        return bool(vendor_of(path) or named_parts(path) or _is_czi(path))

    def check(self, path: Path) -> None:
        for part in named_parts(path):
            if not part.is_file():
                raise DamagedSlide(f"The slide is incomplete: {part.name} is missing.")
            if part.suffix.lower() == ".jpg":
                check_file(part)
        if path.suffix.lower() == MIRAX:
            check_mirax(path)
        elif _is_czi(path):
            check_czi(path)
        elif is_tiff(path):
            check_vendor_tiff(path)

    def open(self, path: Path, plane: int) -> Source:
        return VendorSlide(path)


class VendorSlide:
    def __init__(self, path: Path, facts: Facts | None = None) -> None:
        """Given `facts`, it shows only their levels: OpenSlide can take a label for one."""
        self._path = path
        self._handle = self._open()
        self._reopening = threading.Lock()
        self.unreadable: set[Box] = set()
        self.facts = facts or _facts(self._handle)
        self._indexes = self._indexes_of(facts.levels) if facts else range(len(self.facts.levels))

    def read(self, level: Level, box: Box) -> Pixels:
        premultiplied = self._read_argb(level, box)
        pixels = cv2.cvtColor(premultiplied, cv2.COLOR_BGRA2RGB)
        if premultiplied.view(np.uint32).min() < _OPAQUE:
            shown = np.arange(255, -1, -1)[:, None, None] * self.facts.background // 255
            alpha = cv2.cvtColor(cv2.extractChannel(premultiplied, 3), cv2.COLOR_GRAY2RGB)
            pixels += cv2.LUT(alpha, shown.astype(np.uint8))
        return pixels

    def unscanned(self) -> Pixels:
        base = self.facts.levels[0]
        for level in reversed(self.facts.levels):
            bounds = rescaled(self.facts.bounds, base, level)
            if max(bounds.shape) >= _UNSCANNED_MIN_SIDE:
                break
        if bounds.width * bounds.height > _UNSCANNED_MAX_PIXELS:
            return np.zeros((1, 1), np.uint8)
        return 255 - self._read_argb(level, bounds)[..., 3]

    def close(self) -> None:
        self._handle.close()

    def _open(self) -> openslide.OpenSlide:
        try:
            return openslide.OpenSlide(os.fsencode(self._path))
        except openslide.OpenSlideError as error:
            cause = str(error).replace(f"{self._path.parent}{os.sep}", "")
            if named_parts(self._path):
                raise DamagedSlide(f"The slide is unreadable. OpenSlide says: {cause}.") from error
            # Other formats were found whole before this, so it is their content that is refused.
            raise refused_by_openslide(vendor_of(self._path) or "slide", cause) from error

    def _indexes_of(self, levels: Sequence[Level]) -> Sequence[int]:
        found, wanted = self._handle.level_dimensions, [(one.width, one.height) for one in levels]
        if not set(wanted) <= set(found):
            raise UnsupportedSlide("OpenSlide does not find the scan's levels.")
        return [found.index(size) for size in wanted]

    def _read_argb(self, level: Level, box: Box) -> Pixels:
        """OpenSlide's own buffer, which spares the round trip through Pillow."""
        buffer = np.zeros((*box.shape, 4), np.uint8)
        handle, index = self._handle, self._indexes[level.index]
        downsample = handle.level_downsamples[index]
        try:
            lowlevel._read_region(
                handle._osr,
                buffer.ctypes.data_as(lowlevel._read_region.argtypes[1]),  # type: ignore[attr-defined]
                round(box.x * downsample),
                round(box.y * downsample),
                index,
                box.width,
                box.height,
            )
        except openslide.OpenSlideError:
            # One bad tile spoils the handle for good, so take a new one and find that tile.
            with self._reopening:
                if self._handle is handle:
                    self._handle = self._open()
                else:
                    return self._read_argb(level, box)
            tiles = list(box.tiles(self.facts.tile_size))
            if len(tiles) == 1:
                self.unreadable.add(rescaled(tiles[0], level, self.facts.levels[0]))
                return np.zeros_like(buffer)
            for tile in tiles:
                buffer[(tile & box).within(box)] = self._read_argb(level, tile & box)
        return buffer


def _is_czi(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(CZI_START)) == CZI_START


def _facts(handle: openslide.OpenSlide) -> Facts:
    properties = handle.properties
    _refuse_fluorescence(properties)
    levels = tuple(Level(index, *size) for index, size in enumerate(handle.level_dimensions))
    edges = [_number(properties, f"openslide.bounds-{key}") for key in Box.__slots__]
    bounds = Box(*(round(edge or 0) for edge in edges)) & levels[0].box or levels[0].box
    check_size(bounds.width, bounds.height)
    tile_size = int(properties.get("openslide.level[0].tile-width", 256))
    if properties.get("openslide.vendor") != "hamamatsu":  # its "tiles" are long thin strips
        check_tiles(tile_size, int(properties.get("openslide.level[0].tile-height", 256)), 0)
    colour = properties.get("openslide.background-color")
    red, green, blue, *_ = ImageColor.getrgb(f"#{colour}") if colour else WHITE
    return Facts(
        format=properties["openslide.vendor"],
        levels=levels,
        bounds=bounds,
        mpp_xy=_scale(properties),
        magnification=_number(properties, "openslide.objective-power")
        or _number(properties, "aperio.AppMag"),
        icc_profile=_profile(handle),
        background=(red, green, blue),
        tile_size=min(max(tile_size, 64), 1024),
        scanner=scanner_of(properties),
        scanned_at=scan_time_of(properties),
    )


def _profile(handle: openslide.OpenSlide) -> bytes | None:
    # `color_profile` would raise on a malformed one, with no word of the cause.
    return lowlevel.read_icc_profile(handle._osr)


def _scale(properties: Mapping[str, str]) -> tuple[float, float] | None:
    across = _number(properties, "openslide.mpp-x")
    down = _number(properties, "openslide.mpp-y")
    if not across or not down:
        return None
    if properties["openslide.vendor"] == "generic-tiff" and is_printing_resolution(across):
        return None
    return across, down


def _number(properties: Mapping[str, str], key: str) -> float | None:
    try:
        number = float(properties[key])
    except (KeyError, ValueError):
        return None
    return number if math.isfinite(number) else None


def _refuse_fluorescence(properties: Mapping[str, str]) -> None:
    illumination = properties.get("mirax.GENERAL.SLIDE_TYPE", "") + "".join(
        value for key, value in properties.items() if "IlluminationTypeCodeSequence" in key
    )
    if "fluorescence" in illumination.lower():
        raise UnsupportedSlide(FLUORESCENCE)
