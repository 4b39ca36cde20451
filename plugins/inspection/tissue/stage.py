"""The tissue stage."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from pydantic import Field

from stainqc import (
    Findings,
    Flag,
    JudgeOnly,
    MaskInfo,
    MeasurementInfo,
    Scan,
    Stage,
    note,
    rescan,
    review,
)
from stainqc.bitmaps import Bitmap, closed, large_pieces

from ..networks.close_look import CloseLook
from ..networks.overview import overview_maps
from ..pen import pen_marks
from ..settings import NetworkSettings
from .cells import scattered_cells
from .cut_off import cut_edges
from .smudges import darkness, without_smudges

# Without a scale, sizes are those of an overview at this one.
_USUAL_MPP = 16.0
# In a field a fraction of a millimetre wide, a piece this large is the subject, not debris.
_SUBJECT_SHARE = 0.01
# Such a field may hold less than `min_area_mm2` if it is this full. Debris on glass fills less.
_FILLED_SHARE = 0.05
# Without a scale, less than this share of the scan is no tissue.
_LEAST_SHARE = 0.0002


class Tissue(Stage):
    """Finds the tissue, under ink too. Flags an empty scan, and tissue that runs off its edge."""

    name = "tissue"
    version = "3"
    gives = ("tissue",)
    mask_info = {"tissue": MaskInfo("Tissue, under ink too", "#009e73", drawn="outline")}
    measurement_info = {
        "area_mm2": MeasurementInfo("Tissue area", "mm²", "All tissue, under ink too.", "headline"),
        "share": MeasurementInfo("Tissue in the scan", "share", "Of the scanned area."),
        "cut_off_mm": MeasurementInfo(
            "Cut-off edge", "mm", "Where tissue runs off the scanned area."
        ),
        "discarded_mm2": MeasurementInfo(
            "Debris", "mm²", "Crumbs and smudges, left out.", "detail"
        ),
        "sides_reached": MeasurementInfo(
            "Sides reached", "", "Sides of the scan that tissue lines.", "detail"
        ),
        "scan_length_mm": MeasurementInfo(
            "Scan length", "mm", "The longer side of the scan.", "detail"
        ),
    }

    class Settings(NetworkSettings):
        needed_maps = ("tissue",)

        gap_mm: float = Field(0.1, ge=0)
        """Lumens and gaps narrower than this count as tissue."""
        debris_mm2: float = Field(0.004, ge=0)
        """Pieces smaller than this are debris, and are left out of the tissue."""
        min_area_mm2: JudgeOnly[float] = Field(0.02, ge=0)
        """A scan with less tissue than this needs a rescan."""
        max_cut_off_mm: JudgeOnly[float] = Field(0.75, ge=0)
        """A section that is cut off along more than this goes to review."""
        field_mm: JudgeOnly[float] = Field(2.0, ge=0)
        """A scan no longer than this is a field of view, whose tissue may run off the edge."""

    def models(self) -> Sequence[Path]:
        return self.settings.networks

    def measure(self, scan: Scan) -> Findings:
        model, close_up_model = self.models()
        maps, look = overview_maps(scan, model), CloseLook(scan, close_up_model)
        marks = pen_marks(maps, look)
        pixel_mm = (maps.mpp if scan.slide.mpp else _USUAL_MPP) / 1000
        stained = (maps.probabilities["tissue"] > 127) | marks.tissue
        pieces = closed(stained, round(self.settings.gap_mm / pixel_mm / 2))
        least = min(self.settings.debris_mm2 / pixel_mm**2, _SUBJECT_SHARE * pieces.size)
        depth = darkness(maps, pieces)
        pen = marks.pen | marks.doubtful
        large = large_pieces(pieces, least)
        section = without_smudges(large, depth, pen, maps.mpp, look)
        cells = scattered_cells(maps, look, section, pen | large & ~section)
        kept = section if cells is None else section | cells
        tissue = scan.mask(kept)
        measurements = {"share": tissue.share, "sides_reached": _sides_reached(section)}
        regions = {"tissue": tissue.regions()}
        if scan.slide.mpp:
            cut = cut_edges(scan, maps, section & stained, depth)
            regions["cut_off"] = scan.mask(cut).regions(4)
            measurements |= {
                "area_mm2": tissue.area_mm2,
                "discarded_mm2": scan.mask(pieces & ~kept).area_mm2,
                "cut_off_mm": np.count_nonzero(cut) * pixel_mm,
                "scan_length_mm": max(kept.shape) * pixel_mm,
            }
        parameters = {"scattered_cells": cells is not None}
        return Findings(measurements, regions, parameters, masks={"tissue": tissue})

    def judge(self, findings: Findings) -> Iterator[Flag]:
        found, limits = findings.measurements, self.settings
        is_field = found.get("scan_length_mm", np.inf) <= limits.field_mm
        if findings.parameters.get("scattered_cells"):
            yield note("The specimen is scattered cells, and they are what is checked.")
        elif found["share"] == 0 or ("area_mm2" not in found and found["share"] < _LEAST_SHARE):
            yield rescan(
                "No tissue was found. Check that the slide has a section and that the scanned "
                "area covers it, then rescan.",
                cause="no tissue",
            )
        elif found.get("area_mm2", np.inf) < limits.min_area_mm2 and not (
            is_field and found["share"] >= _FILLED_SHARE
        ):
            yield rescan(
                f"Almost no tissue was found: {found['area_mm2']:.3f} mm². Check that the scanned "
                "area covers the section, then rescan.",
                findings.region("tissue"),
                cause="no tissue",
            )
        cut, place = found.get("cut_off_mm", 0), findings.region("cut_off")
        if place and cut > limits.max_cut_off_mm and not is_field:
            where = "on all four sides" if found["sides_reached"] == 4 else place.place
            yield review(
                f"Tissue is cut off along {cut:.1f} mm of the edge of the scanned area, {where}. "
                "Rescan with a larger area if the section goes on.",
                place,
                cause="cut-off tissue",
            )


def _sides_reached(tissue: Bitmap) -> int:
    """How many sides of the scan have tissue along at least a quarter of their length."""
    sides = tissue[0], tissue[-1], tissue[:, 0], tissue[:, -1]
    return sum(bool(side.mean() >= 0.25) for side in sides)
