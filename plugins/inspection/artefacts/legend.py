"""What the artefacts stage's masks and measurements are called."""

from collections.abc import Iterator

from stainqc import MaskInfo, MeasurementInfo

MASKS = {
    "fold": MaskInfo("Folds in the section", "#c800c8", spoils=True),
    "bubble": MaskInfo("Air under the coverslip", "#00c8c8", spoils=True),
    "edge": MaskInfo("The edge of the coverslip", "#6e6e6e", spoils=True),
    "dust": MaskInfo("Dust and dark spots", "#784614", spoils=True),
    "stripe": MaskInfo("Stripes from the scanner", "#8250ff", spoils=True),
    "missing": MaskInfo("Tiles that are missing from the scan", "#ff006e", spoils=True),
    "usable": MaskInfo("Tissue that no fault spoils", "#78c850", drawn="hidden"),
}

_FAULTS = {
    "fold": "Folds",
    "bubble": "Air bubbles",
    "edge": "Coverslip edge",
    "dust": "Dust",
    "stripe": "Stripes",
    "missing": "Missing tiles",
}
# Each of these has a label, a unit and a meaning.
_MAKEUP = {
    "edge_scan_share": ("Coverslip edge in the scan", "share", "Of the whole scanned area."),
    "bright_share": ("Bright glass", "share", "Of the whole scanned area."),
    "glass_mm2": ("Glass area", "mm²", "The scanned area that has no tissue."),
    "dark_share": ("Nearly black tissue", "share", "Of the tissue."),
    "flat_share": ("Featureless tissue", "share", "Of the tissue."),
    "spur_share": ("Thin spurs", "share", "Of the tissue."),
    "small_piece_share": ("Small pieces", "share", "Of the tissue, in pieces up to 0.64 mm²."),
    "usable_pieces": ("Usable pieces", "", "How many separate pieces of usable tissue there are."),
    "*_histogram_distance": ("Colour distance from *", "", "Between the colour histograms."),
}
_PARTS = {
    "fatlike": "Fat-like areas",
    "hole": "Small holes",
    "fragment": "Fragments",
    "blurred": "Blurred areas",
}
# Each of these has a label and a unit.
_OF_ANY_GROUND = {
    "brightness": ("brightness", "of 1"),
    "red": ("red", "of 1"),
    "green": ("green", "of 1"),
    "blue": ("blue", "of 1"),
    "texture_contrast": ("texture contrast", ""),
    "texture_dissimilarity": ("texture dissimilarity", ""),
    "texture_homogeneity": ("texture homogeneity", ""),
    "texture_asm": ("texture uniformity (ASM)", ""),
    "texture_energy": ("texture energy", ""),
    "texture_correlation": ("texture correlation", ""),
}
_OF_TISSUE = {
    "yuv_y": ("luma (Y)", "of 1"),
    "yuv_u": ("blue difference (U)", ""),
    "yuv_v": ("red difference (V)", ""),
    "haematoxylin_od": ("haematoxylin", "OD"),
    "eosin_od": ("eosin", "OD"),
    "dab_od": ("DAB", "OD"),
}


def _details() -> Iterator[tuple[str, tuple[str, str, str]]]:
    yield from _MAKEUP.items()
    for name, fault in _FAULTS.items():
        yield f"{name}_mm2", (f"{fault}, area", "mm²", "On tissue or not.")
    for name, parts in _PARTS.items():
        yield f"{name}_count", (f"{parts}, number", "", "How many there are.")
        yield f"{name}_mean_mm2", (f"{parts}, mean size", "mm²", "The area of an average one.")
        yield f"{name}_max_mm2", (f"{parts}, largest", "mm²", "The area of the largest one.")
        yield f"{name}_share", (parts, "share", "Of the tissue.")
    for prefix, ground, where, statistics in (
        ("", "Tissue", "over the usable tissue", _OF_ANY_GROUND | _OF_TISSUE),
        ("glass_", "Glass", "over the bare glass", _OF_ANY_GROUND),
    ):
        for name, (label, unit) in statistics.items():
            yield prefix + name, (f"{ground} {label}", unit, f"The mean {where}.")
            spread = f"The standard deviation {where}."
            yield f"{prefix}{name}_std", (f"{ground} {label}, spread", unit, spread)
        yield f"{prefix}michelson_contrast", (f"{ground} contrast", "", f"Michelson's, {where}.")
        steepness = f"Tenengrad: how steeply the brightness changes {where}."
        yield f"{prefix}tenengrad_per_mm", (f"{ground} edge strength", "per mm", steepness)


MEASUREMENTS = {
    "usable_share": MeasurementInfo(
        "Usable tissue", "share", "The tissue that no fault spoils.", "headline"
    ),
    "usable_mm2": MeasurementInfo("Usable area", "mm²", "The tissue that no fault spoils."),
    **{
        f"{name}_share": MeasurementInfo(fault, "share", "The tissue that is affected.")
        for name, fault in _FAULTS.items()
    },
    "stripe_contrast": MeasurementInfo(
        "Stripe contrast", "share", "How much the scanner's stripes change the brightness."
    ),
    "glass_level": MeasurementInfo("Exposure", "of 255", "The brightness of bare glass."),
    "colour_cast": MeasurementInfo("Colour cast", "share", "What bare glass lacks of one colour."),
    "clipped_share": MeasurementInfo(
        "Overexposed stain", "share", "The stain that is washed out in green or blue."
    ),
    **{name: MeasurementInfo(*words, prominence="detail") for name, words in _details()},
}
