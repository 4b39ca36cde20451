"""HistoQC's numeric columns, in its order and units, from our measurements."""

import math
from collections.abc import Iterator, Mapping

from stainqc.pipeline.report import Report

NOT_MEASURED = -100
"""HistoQC's own mark. Its viewer drops a column that has text in the first row."""

# It counts in pixels at 1.25×, which are 8 µm wide.
_PIXEL_MM = 0.008
_PIXELS_PER_MM2 = _PIXEL_MM**-2
# Its histograms are densities over 20 bands of 255 levels; its dyes are in units of 6 OD.
_HISTOGRAM, _DYE = (20 / 255) ** 2, 1 / 6
_TEXTURE = ("contrast", "dissimilarity", "homogeneity", "ASM", "energy", "correlation")

Column = tuple[str, str, float]
"""Its name, our measurement, and the factor from ours to its."""


def _ours(theirs: str, name: str, factor: float = 1) -> Column:
    return theirs, f"artefacts.{name}", factor


def _group(theirs: str, name: str, share: str, sign: int = 1) -> Iterator[Column]:
    yield _ours(f"{theirs}_num_regions", f"{name}_count")
    yield _ours(f"{theirs}_mean_area", f"{name}_mean_mm2", _PIXELS_PER_MM2)
    yield _ours(f"{theirs}_max_area", f"{name}_max_mm2", _PIXELS_PER_MM2)
    yield _ours(f"{theirs}_percent", share, sign)


def _spread(theirs: str, name: str, factor: float = 1, ending: str = "") -> Iterator[Column]:
    yield _ours(theirs + ending, name, factor)
    yield _ours(f"{theirs}_std{ending}", f"{name}_std", factor)


def _texture(theirs: str, ground: str) -> Iterator[Column]:
    for feature in _TEXTURE:
        yield from _spread(theirs + feature, f"{ground}texture_{feature.lower()}")


def _brightness(theirs: str, ground: str) -> Iterator[Column]:
    yield _ours(f"{theirs}tenenGrad_contrast", f"{ground}tenengrad_per_mm")
    yield _ours(f"{theirs}michelson_contrast", f"{ground}michelson_contrast")
    yield _ours(f"{theirs}rms_contrast", f"{ground}brightness_std")
    yield from _spread(f"{theirs}grayscale_brightness", f"{ground}brightness")
    for number, colour in enumerate(("red", "green", "blue"), 1):
        yield from _spread(f"{theirs}chan{number}_brightness", ground + colour, 255)


def _columns() -> Iterator[Column]:
    yield "pen_markings", "ink.share", 1
    yield _ours("coverslip_edge", "edge_scan_share")
    yield _ours("brightestPixels", "bright_share")
    yield _ours("dark", "dark_share")
    yield _ours("flat_areas", "flat_share")
    yield from _group("fatlike_tissue_removed", "fatlike", "fatlike_share")
    yield from _group("small_tissue_filled", "hole", "hole_share", sign=-1)
    yield from _group("small_tissue_removed", "fragment", "fragment_share")
    yield from _texture("background_", "glass_")
    yield from _brightness("background_", "glass_")
    yield from _group("blurry_removed", "blurred", "blurred_share")
    yield _ours("spur_pixels", "spur_share")
    yield _ours("areaThresh", "small_piece_share")
    for number in range(1, 5):
        template = f"template{number}"
        yield _ours(f"{template}_MSE_hist", f"{template}_histogram_distance", _HISTOGRAM)
    yield from _texture("final_", "")
    yield from _brightness("", "")
    for number, axis in enumerate("yuv", 1):
        yield from _spread(f"chan{number}_brightness", f"yuv_{axis}", ending="_YUV")
    for number, dye in enumerate(("haematoxylin", "eosin", "dab")):
        yield _ours(f"deconv_c{number}_mean", f"{dye}_od", _DYE)
        yield _ours(f"deconv_c{number}_std", f"{dye}_od_std", _DYE)
    yield _ours("#pieces_of_tissue", "usable_pieces")
    yield _ours("pixels_to_use", "usable_mm2", _PIXELS_PER_MM2)


COLUMNS = tuple(_columns())


def numbers(report: Report) -> Mapping[str, float]:
    found = report.measurements_with_aliases()
    row = {theirs: found[name] * factor for theirs, name, factor in COLUMNS if name in found}
    if usable := row.get("pixels_to_use"):
        row["pixels_to_use"] = round(usable)
        # Its Tenengrad is the root of a sum over the area, divided by the usable pixels.
        glass = found.get("artefacts.glass_mm2", 0) * _PIXELS_PER_MM2
        areas = {"tenenGrad_contrast": usable, "background_tenenGrad_contrast": glass}
        for name in areas.keys() & row.keys():
            row[name] *= _PIXEL_MM * math.sqrt(2 * areas[name]) / usable
    else:
        row.pop("background_tenenGrad_contrast", None)
    return {theirs: row.get(theirs, NOT_MEASURED) for theirs, _, _ in COLUMNS}
