"""The facts of a TIFF image, each from wherever its kind of file states it."""

import re
from dataclasses import replace

import numpy as np
from tifffile import RESUNIT, TiffFile, TiffPage

from stainqc.geometry import Box
from stainqc.slide.reading.acquisition import scan_time_of, scanner_of
from stainqc.slide.reading.limits import MAX_MPP, MIN_MPP
from stainqc.slide.reading.source import Facts, is_printing_resolution

from .images import TiffImage, size_of
from .ome import MICRONS_IN

_MICRONS_IN_UNIT: dict[int, float] = {
    RESUNIT.INCH: 25_400,
    RESUNIT.CENTIMETER: 1e4,
    RESUNIT.MILLIMETER: 1e3,
    RESUNIT.MICROMETER: 1,
}


def facts_of(tiff: TiffFile, image: TiffImage, scans: int = 1) -> Facts:
    page, properties = image.page, _properties(image)
    plain = "generic-tiff" if page.is_tiled else "tiff"
    facts = Facts.of(
        "ome-tiff" if tiff.is_ome else "aperio" if tiff.is_svs and page.is_tiled else plain,
        [size_of(level[0][0]) for level in image.levels],
        mpp_xy=scale_of(tiff, image),
        magnification=image.ome.magnification if image.ome else _magnification(page),
        # A grey or CMYK profile does not describe the colours that such a page is turned into.
        icc_profile=profile if (profile := page.iccprofile) and b"RGB " in profile[:20] else None,
        tile_size=min(max(page.tilewidth or 256, 64), 1024),
        planes=len(image.levels[0]),
        scans=scans,
        scanner=scanner_of(properties),
        scanned_at=scan_time_of(properties),
    )
    if facts.format != "aperio" and page.is_tiled and page.shape[2:]:
        return replace(facts, bounds=_stored_part(page) & facts.bounds or facts.bounds)
    return facts


def _properties(image: TiffImage) -> dict[str, str]:
    """Under the names that OpenSlide gives them."""
    page = image.page
    found = {f"tiff.{tag}": str(page.tags.valueof(tag, "")) for tag in ("Model", "DateTime")}
    for pair in page.description.split("|")[1:] if page.is_svs else ():
        key, _, value = pair.partition("=")
        found[f"aperio.{key.strip()}"] = value
    return found | (image.ome.acquisition if image.ome else {})


def _stored_part(page: TiffPage) -> Box:
    """Around the tiles that are there, as OpenSlide bounds a sparse TIFF."""
    across = -(-page.imagewidth // page.tilewidth)
    rows, columns = np.divmod(np.flatnonzero(page.databytecounts), across)
    if not rows.size:
        return Box(0, 0, 0, 0)
    width, height = page.tilewidth, page.tilelength
    left, top, right, bottom = map(int, (columns.min(), rows.min(), columns.max(), rows.max()))
    return Box.between(left * width, top * height, (right + 1) * width, (bottom + 1) * height)


def scale_of(tiff: TiffFile, image: TiffImage) -> tuple[float, float] | None:
    """The first plausible statement, or else the first: a report says what the file claims."""
    aperio = _aperio_number(image.page, "MPP")
    ome = image.ome.mpp_xy if image.ome else None
    statements = (ome, (aperio, aperio) if aperio else None, _resolution(tiff, image.page))
    scales = [scale for scale in statements if scale]
    plausible = [scale for scale in scales if all(MIN_MPP <= side <= MAX_MPP for side in scale)]
    return next(iter(plausible or scales), None)


def _resolution(tiff: TiffFile, page: TiffPage) -> tuple[float, float] | None:
    microns = _MICRONS_IN_UNIT.get(page.resolutionunit)
    if not microns and tiff.is_imagej:
        unit = str((tiff.imagej_metadata or {}).get("unit"))
        microns = MICRONS_IN.get(unit.replace("\\u00B5", "u"))
    across, down = page.resolution
    if not microns or "XResolution" not in page.tags or min(across, down) <= 0:
        return None
    return None if is_printing_resolution(microns / across) else (microns / across, microns / down)


def _magnification(page: TiffPage) -> float | None:
    """A corrected slide states it in its description, since TIFF has no tag for it."""
    own = re.search(r'"magnification": (\d+\.?\d*)', page.description)
    return float(own[1]) if own and page.software == "stainqc" else _aperio_number(page, "AppMag")


def _aperio_number(page: TiffPage, key: str) -> float | None:
    # Scanners write the decimal comma of their computer's locale.
    found = re.search(rf"\|\s*{key}\s*=\s*(\d*[.,]?\d+)", page.description) if page.is_svs else None
    return float(found[1].replace(",", ".")) if found else None
