"""The focus stage."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import Field, FilePath

from stainqc import (
    Findings,
    Flag,
    JudgeOnly,
    Mask,
    NotApplicable,
    Scan,
    Stage,
    StageSettings,
    check_model,
    note,
    rescan,
    review,
)
from stainqc.bitmaps import large_pieces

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


class Focus(Stage):
    """Finds tissue that is out of focus, from a sample of full-resolution tiles."""

    name = "focus"
    needs = ("tissue",)
    after = ("ink",)
    gives = ("blur",)

    class Settings(StageSettings):
        model: FilePath | None = None
        """A model made by `stainqc train focus`, in place of the one that ships."""
        blur_um: float = Field(0.9, gt=0.4, le=3)
        """Tissue is blurred past this width, as a Gaussian's sigma. Sharp tissue has about 0.4."""
        review_share: JudgeOnly[float] = Field(0.05, ge=0, le=1)
        """More of the tissue than this out of focus sends the slide to review."""
        rescan_share: JudgeOnly[float] = Field(0.1, ge=0, le=1)
        """More of the tissue than this out of focus asks for a rescan."""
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
        survey = Survey(gauge, tissue if through_ink else clear, limit_um)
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
        return Findings(measurements, {"blur": blur.regions()}, masks={"blur": blur})

    def judge(self, findings: Findings) -> Iterator[Flag]:
        if findings.measurements.get("judged_share", 1) < _MIN_JUDGED_SHARE:
            yield review("The tissue shows too little detail to judge focus. Look at it closely.")
        share, region = findings.measurements["blur_share"], findings.region("blur")
        if region is None:
            return
        found = f"{share:.0%} of the tissue is out of focus, {region.place}."
        if share > self.settings.rescan_share:
            yield rescan(f"{found} Rescan with more focus points.", region)
        elif share > self.settings.review_share:
            yield review(f"{found} Rescan if that part matters.", region)
        elif share >= _WORTH_A_NOTE:
            yield note(f"{found} It is left out of the usable tissue.", region)


def _clear_of_ink(scan: Scan) -> Mask:
    clear = scan.masks["tissue"]
    for name in ("ink", "suspect"):
        if marks := scan.masks.get(name):
            clear -= marks.resized(clear.shape).grown(_INK_HAZE_UM / scan.mpp)
    return clear
