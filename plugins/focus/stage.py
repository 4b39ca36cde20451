"""The focus stage."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from pydantic import Field, FilePath

from stainqc import (
    Findings,
    Flag,
    JudgeOnly,
    Mask,
    MaskInfo,
    MeasurementInfo,
    NotApplicable,
    Region,
    Scan,
    Stage,
    StageSettings,
    check_model,
    note,
    rescan,
    review,
)
from stainqc.bitmaps import labelled, large_pieces

from .gauge import CELL, WEIGHTS, Gauge
from .survey import Survey

# Beyond this, blur that hides nuclear detail is smaller than a pixel.
_COARSEST_MPP = 2.5
# The pen lies above the focal plane, so it hazes tissue this far beyond its mask.
_INK_HAZE_UM = 40.0
# With less tissue than this clear of ink, focus is judged through the ink.
_MIN_CLEAR_SHARE = 0.1
# A scanner focuses whole camera fields, so a smaller soft spot is the tissue's own look.
_MIN_PATCH_MM2 = 0.02
_MIN_JUDGED_SHARE = 0.1
_WORTH_A_NOTE = 0.01
# A smaller piece, by area or as a share of all the tissue, is a crumb that nobody would rescan for.
_MIN_PIECE_MM2, _MIN_PIECE_SHARE = 0.1, 0.01
_MOST_PLACES = 100
_POOLED_IN_CYTOLOGY = 31


class Focus(Stage):
    """Finds tissue that is out of focus, from a sample of full-resolution tiles."""

    name = "focus"
    version = "2"
    needs = ("tissue",)
    after = ("ink",)
    gives = ("blur",)
    mask_info = {"blur": MaskInfo("Tissue that is out of focus", "#ff7800", spoils=True)}
    measurement_info = {
        "blur_share": MeasurementInfo("Out of focus", "share", "Of the tissue.", "headline"),
        "blur_mm2": MeasurementInfo("Area out of focus", "mm²", "Glass never counts."),
        "worst_piece_share": MeasurementInfo(
            "Worst piece out of focus", "share", "Of the most blurred piece."
        ),
        "median_blur_um": MeasurementInfo(
            "Blur width", "µm", "The median. Sharp tissue has about 0.4."
        ),
        "judged_share": MeasurementInfo(
            "Judged for focus", "share", "Tissue with detail enough.", "detail"
        ),
        "probes": MeasurementInfo("Tiles read for focus", "", "How many were sampled.", "detail"),
    }

    class Settings(StageSettings):
        model: FilePath | None = None
        """A model made by `stainqc train focus`, in place of the one that ships."""
        blur_um: float = Field(0.9, gt=0.4, le=3)
        """Blur wider than this, as a Gaussian's sigma, is out of focus. Sharp tissue has 0.4."""
        review_share: JudgeOnly[float] = Field(0.05, ge=0, le=1)
        """A slide goes to review if more than this share of its tissue is out of focus."""
        rescan_share: JudgeOnly[float] = Field(0.1, ge=0, le=1)
        """A slide needs a rescan if more than this share of its tissue is out of focus."""
        piece_share: JudgeOnly[float] = Field(0.5, ge=0, le=1)
        """A slide goes to review if more than this share of one piece or core is out of focus."""
        probes: int = Field(400, ge=1)
        """About how many tiles are read at first, spread over the tissue."""
        max_probes: int = Field(2500, ge=1)
        """The most tiles that are read in all, while tracing the borders of blurred areas."""

        def model_post_init(self, _: object) -> None:
            check_model(self.model, WEIGHTS)

    def models(self) -> Sequence[Path]:
        return (self.settings.model or WEIGHTS,)

    def measure(self, scan: Scan) -> Findings:
        if scan.mpp > _COARSEST_MPP:
            raise NotApplicable(
                f"at {scan.mpp:.3g} µm a pixel the image is too coarse to show focus, "
                f"which needs {_COARSEST_MPP} µm or finer"
            )
        tissue = scan.masks["tissue"]
        gauge = Gauge(scan.slide, scan.model(*self.models()))
        # Pixels wider than 1 µm hide narrower blur, so the limit grows with them.
        limit_um = self.settings.blur_um * max(gauge.working_mpp, 1)
        clear = _clear_of_ink(scan)
        through_ink = clear.share < _MIN_CLEAR_SHARE * tissue.share
        survey = Survey(gauge, tissue if through_ink else clear, limit_um, _pooled_cells(scan))
        survey.run(self.settings.probes, self.settings.max_probes)
        widths = survey.widths_um()
        cell_mm2 = (CELL * gauge.working_mpp / 1000) ** 2
        smallest = min(_MIN_PATCH_MM2, tissue.area_mm2 / 2) / cell_mm2
        soft = survey.with_borders(large_pieces(widths > limit_um, smallest))
        blur = scan.mask(survey.on_slide(soft, tissue.shape)) & tissue
        if through_ink and (blur or survey.judged_share() < _MIN_JUDGED_SHARE):
            # Ink can make sharp tissue look soft, but not soft tissue sharp.
            raise NotApplicable("ink covers the tissue, and its detail does not show through")
        measurements = {
            "blur_share": blur.share_of(tissue),
            "blur_mm2": blur.area_mm2,
            "probes": survey.probes,
        }
        if tissue:
            measurements["judged_share"] = survey.judged_share()
        if widths.any():
            measurements["median_blur_um"] = survey.median_on_tissue(widths)
        regions = {"blur": blur.regions(_MOST_PLACES)}
        measurements["worst_piece_share"], regions["worst_piece"] = _worst_piece(scan, blur)
        return Findings(measurements, regions, masks={"blur": blur})

    def judge(self, findings: Findings) -> Iterator[Flag]:
        if findings.measurements.get("judged_share", 1) < _MIN_JUDGED_SHARE:
            yield review("The tissue shows too little detail to judge focus. Look at it closely.")
        places = _by_place(findings.regions.get("blur", ()))
        if not places:
            return
        share, piece = findings.measurements["blur_share"], findings.region("worst_piece")
        piece_share = findings.measurements.get("worst_piece_share", 0)
        found = f"{share:.0%} of the tissue is out of focus, {places[0].place}."
        if share > self.settings.rescan_share:
            first = rescan(f"{found} Rescan with more focus points.", places[0])
        elif share > self.settings.review_share:
            first = review(f"{found} Rescan if that part matters.", places[0])
        elif piece and piece_share > self.settings.piece_share:
            first = review(
                f"{piece_share:.0%} of one piece of tissue is out of focus, {piece.place}. Rescan "
                "with a focus point on that piece.",
                piece,
            )
        elif share >= _WORTH_A_NOTE:
            first = note(f"{found} It is left out of the usable tissue.", places[0])
        else:
            return
        yield first
        for other in places:
            if first.region and other.place != first.region.place:
                yield Flag(first.verdict, f"More tissue is out of focus, {other.place}.", other)


def _pooled_cells(scan: Scan) -> int:
    """Single cells lie at different depths, so focus is wrong only where most of them are soft."""
    found = scan.findings.get("tissue")
    return _POOLED_IN_CYTOLOGY if found and found.parameters.get("scattered_cells") else 3


def _by_place(regions: Sequence[Region]) -> list[Region]:
    """The largest region of each part of the slide that has one, largest first."""
    largest: dict[str, Region] = {}
    for region in regions:
        largest.setdefault(region.place, region)
    return list(largest.values())


def _worst_piece(scan: Scan, blur: Mask) -> tuple[float, list[Region]]:
    """The greatest blurred share of any piece of tissue, and that piece."""
    if not blur:
        return 0.0, []
    tissue = scan.masks["tissue"]
    labels, stats = labelled(tissue.pixels)
    areas = stats[1:, cv2.CC_STAT_AREA]
    least = max(_MIN_PIECE_MM2 / tissue.area_mm2, _MIN_PIECE_SHARE) * areas.sum()
    shares = np.bincount(labels[blur.pixels], minlength=len(stats))[1:] / areas * (areas >= least)
    worst = int(shares.argmax())
    return float(shares[worst]), scan.mask(labels == worst + 1).regions(1) if shares[worst] else []


def _clear_of_ink(scan: Scan) -> Mask:
    clear = scan.masks["tissue"]
    for name in ("ink", "suspect"):
        if marks := scan.masks.get(name):
            clear -= marks.resized(clear.shape).grown(_INK_HAZE_UM / scan.mpp)
    return clear
