"""The tissue stage."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from pydantic import Field, FilePath

from stainqc import (
    Findings,
    Flag,
    JudgeOnly,
    Scan,
    Stage,
    StageSettings,
    check_model,
    note,
    rescan,
    review,
)
from stainqc.bitmaps import Bitmap, closed, large_pieces

from ..overview import SHIPPED_MODEL, overview_maps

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
    version = "2"
    gives = ("tissue",)

    class Settings(StageSettings):
        model: FilePath | None = None
        """A model made by `stainqc train tissue`, in place of the one that ships."""
        gap_mm: float = Field(0.1, ge=0)
        """Lumens and gaps narrower than this count as tissue."""
        debris_mm2: float = Field(0.004, ge=0)
        """Smaller pieces are left out, and their area is reported."""
        min_area_mm2: JudgeOnly[float] = Field(0.02, ge=0)
        """A scan with less tissue than this needs a rescan."""
        max_cut_off_mm: JudgeOnly[float] = Field(0.75, ge=0)
        """More tissue than this along the edge of the scanned area goes to review."""
        field_mm: JudgeOnly[float] = Field(2.0, ge=0)
        """A scan no longer than this is a field of view, whose tissue may run off the edge."""

        def model_post_init(self, _: object) -> None:
            check_model(self.model, SHIPPED_MODEL, maps="tissue")

    def models(self) -> Sequence[Path]:
        return (self.settings.model or SHIPPED_MODEL,)

    def measure(self, scan: Scan) -> Findings:
        maps = overview_maps(scan, self.models()[0])
        pixel_mm = (maps.mpp if scan.slide.mpp else _USUAL_MPP) / 1000
        stained = maps.levels["tissue"] > 127
        pieces = closed(stained, round(self.settings.gap_mm / pixel_mm / 2))
        least = min(self.settings.debris_mm2 / pixel_mm**2, _SUBJECT_SHARE * pieces.size)
        kept = large_pieces(pieces, least)
        tissue, edge = scan.mask(kept), _along_the_edge(kept & stained)
        measurements = {"share": tissue.share, "sides_reached": _sides_reached(kept)}
        if scan.slide.mpp:
            measurements |= {
                "area_mm2": tissue.area_mm2,
                "discarded_mm2": scan.mask(pieces & ~kept).area_mm2,
                "cut_off_mm": np.count_nonzero(edge) * pixel_mm,
                "scan_length_mm": max(kept.shape) * pixel_mm,
            }
        regions = {"tissue": tissue.regions(), "cut_off": scan.mask(edge).regions(4)}
        return Findings(measurements, regions, masks={"tissue": tissue})

    def judge(self, findings: Findings) -> Iterator[Flag]:
        found, limits = findings.measurements, self.settings
        is_field = found.get("scan_length_mm", np.inf) <= limits.field_mm
        if found["share"] == 0 or ("area_mm2" not in found and found["share"] < _LEAST_SHARE):
            yield rescan(
                "No tissue was found. Check that the slide has a section and that the scanned "
                "area covers it, then rescan."
            )
        elif found.get("area_mm2", np.inf) < limits.min_area_mm2 and not (
            is_field and found["share"] >= _FILLED_SHARE
        ):
            yield rescan(
                f"Almost no tissue was found: {found['area_mm2']:.3f} mm². Check that the scanned "
                "area covers the section, then rescan.",
                findings.region("tissue"),
            )
        elif is_field or (cut := found.get("cut_off_mm", 0)) <= limits.max_cut_off_mm:
            return
        elif found["sides_reached"] == 4:
            yield note("Tissue fills the scanned area, so it is taken for a crop of a section.")
        elif place := findings.region("cut_off"):
            yield review(
                f"Tissue is cut off along {cut:.1f} mm of the edge of the scanned area, "
                f"{place.place}. Rescan with a larger area if the section goes on.",
                place,
            )


def _along_the_edge(tissue: Bitmap) -> Bitmap:
    """The tissue in the outermost pixels of the scan."""
    edge = tissue.copy()
    edge[1:-1, 1:-1] = False
    return edge


def _sides_reached(tissue: Bitmap) -> int:
    """How many sides of the scan have tissue along at least a quarter of their length."""
    sides = tissue[0], tissue[-1], tissue[:, 0], tissue[:, -1]
    return sum(bool(side.mean() >= 0.25) for side in sides)
