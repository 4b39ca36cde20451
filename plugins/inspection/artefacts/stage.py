"""The artefacts stage."""

import functools
import operator
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import Field, FilePath

from stainqc import (
    Findings,
    Flag,
    JudgeOnly,
    Mask,
    Scan,
    Stage,
    note,
    rescan,
    review,
)

from ..lighting import measure_lighting
from ..networks.close_look import CloseLook
from ..networks.maps import FAULTS
from ..networks.overview import overview_maps
from ..settings import NetworkSettings
from . import appearance, legend, makeup
from .learned import FINEST_MPP, learned_faults
from .scanning import scanning_faults
from .view import View

# What each fault is called, and what to do about it.
_FAULTS = {
    "fold": ("folds", "Folds cover", "Cut a new section if that part matters."),
    "bubble": ("bubbles", "Air bubbles cover", "Remount the coverslip and rescan."),
    "edge": (
        "coverslip edge",
        "The coverslip's edge crosses",
        "Remount the coverslip over the section and rescan.",
    ),
    "dust": ("dust", "Dust or dark spots hide", "Clean the slide and rescan."),
}
_WORTH_A_NOTE = 0.002
# However small the section, nobody cuts a new one for less than this.
_SLIGHTEST_FOLD_MM2 = 0.05
_BAND_UM = 150.0


class Artefacts(Stage):
    """Finds faults of cutting, mounting and scanning, and gives the tissue that is left to use."""

    name = "artefacts"
    version = "3"
    needs = ("tissue", "ink")
    after = ("focus",)
    gives = (*_FAULTS, "stripe", "missing", "usable")
    mask_info = legend.MASKS
    measurement_info = legend.MEASUREMENTS

    class Settings(NetworkSettings):
        needed_maps = FAULTS

        max_fold_share: JudgeOnly[float] = Field(0.02, ge=0, le=1)
        """A slide goes to review if folds cover more than this share of its tissue."""
        max_bubble_share: JudgeOnly[float] = Field(0.01, ge=0, le=1)
        """The same for air bubbles."""
        max_edge_share: JudgeOnly[float] = Field(0.005, ge=0, le=1)
        """The same for the edge of the coverslip."""
        max_dust_share: JudgeOnly[float] = Field(0.01, ge=0, le=1)
        """The same for dust and dark spots."""
        max_stripe_contrast: JudgeOnly[float] = Field(0.05, ge=0, le=1)
        """A slide goes to review if stripes change its brightness by more than this share."""
        max_missing_share: JudgeOnly[float] = Field(0.001, ge=0, le=1)
        """A slide needs a rescan if more than this share of its tissue is in missing tiles."""
        min_glass_level: JudgeOnly[float] = Field(185, ge=0, le=255)
        """A scan whose bare glass is darker than this, of 255, needs a rescan."""
        max_colour_cast: JudgeOnly[float] = Field(0.1, ge=0, le=1)
        """A slide goes to review if its glass lacks more than this share of one colour."""
        max_clipped_share: JudgeOnly[float] = Field(0.12, ge=0, le=1)
        """A scan needs a rescan if more of its stain than this is clipped in green or blue."""
        templates: tuple[FilePath, ...] = ()
        """Images to compare colour histograms with, in place of HistoQC's four."""

        def model_post_init(self, context: object) -> None:
            super().model_post_init(context)
            appearance.template_histograms(self.templates)

    def models(self) -> Sequence[Path]:
        return *self.settings.networks, *self.settings.templates

    def measure(self, scan: Scan) -> Findings:
        view, tissue = View(scan.whole), scan.masks["tissue"]
        masks = self._learned(scan)
        faults = scanning_faults(view, masks["bubble"].resized(view.shape).pixels)
        if faults.striped.any():
            # A dark band of the scanner's own has the look of an edge, or of a bubble's rim.
            banded = scan.mask(view.grown(faults.striped, _BAND_UM))
            masks |= {name: masks[name] - banded for name in ("edge", "bubble")}
        masks["stripe"] = scan.mask(faults.striped & view.tissue)
        masks["missing"] = scan.mask(faults.missing)
        section = tissue | masks["missing"]
        regions = {name: (mask & section).regions() for name, mask in masks.items() if mask}
        masks["usable"] = functools.reduce(operator.sub, filter(None, masks.values()), scan.usable)
        shares = {f"{name}_share": mask.share_of(section) for name, mask in masks.items()}
        shares["edge_scan_share"] = masks["edge"].share
        shares["stripe_contrast"] = faults.stripes.contrast
        parameters = {"stripes": "vertical" if faults.stripes.vertical else "horizontal"}
        measurements = shares | measure_lighting(scan, tissue) | self._statistics(scan, view, masks)
        return Findings(measurements, regions, parameters, masks)

    def _learned(self, scan: Scan) -> dict[str, Mask]:
        model, close_up_model = self.settings.networks
        maps = overview_maps(scan, model, FINEST_MPP)
        tissue, pen = (scan.masks[name].resized(maps.picture.shape).pixels for name in self.needs)
        found = learned_faults(maps, CloseLook(scan, close_up_model), tissue, pen)
        return {name: scan.mask(bitmap) for name, bitmap in found.items()}

    def _statistics(self, scan: Scan, view: View, masks: dict[str, Mask]) -> dict[str, float]:
        usable = masks["usable"].resized(view.shape).pixels
        templates = appearance.template_histograms(self.settings.templates)
        looks = appearance.describe(view, usable, templates)
        if not scan.slide.mpp:
            return {name: value for name, value in looks.items() if "_mm" not in name}
        blur = scan.masks["blur"].resized(view.shape).pixels if "blur" in scan.masks else None
        areas = {f"{name}_mm2": mask.area_mm2 for name, mask in masks.items()}
        return areas | makeup.describe(view, blur, usable) | looks

    def judge(self, findings: Findings) -> Iterator[Flag]:
        found, limits = findings.measurements, self.settings
        yield from self._lighting_flags(found)
        if region := findings.region("missing"):
            verdict = rescan if found["missing_share"] > limits.max_missing_share else review
            yield verdict(
                f"Tiles are missing under {_extent(findings, 'missing')}, {region.place}. "
                "Scan or convert the slide again.",
                region,
                cause="missing tiles",
            )
        for name, (cause, fault, remedy) in _FAULTS.items():
            if region := findings.region(name):
                sentence = f"{fault} {_extent(findings, name)}, {region.place}."
                slight = name == "fold" and found.get("fold_mm2", 1) < _SLIGHTEST_FOLD_MM2
                if found[f"{name}_share"] > getattr(limits, f"max_{name}_share") and not slight:
                    yield review(f"{sentence} {remedy}", region, cause=cause)
                elif found[f"{name}_share"] >= _WORTH_A_NOTE:
                    yield note(f"{sentence} That part is left out of the usable tissue.", region)
        if found["stripe_contrast"] > limits.max_stripe_contrast:
            yield review(
                f"{findings.parameters['stripes'].capitalize()} stripes change the brightness by "
                f"{found['stripe_contrast']:.0%}, across the slide. Calibrate the scanner's "
                "illumination and rescan.",
                findings.region("stripe"),
                cause="stripes",
            )

    def _lighting_flags(self, found: Mapping[str, float]) -> Iterator[Flag]:
        limits = self.settings
        if (level := found.get("glass_level", 255)) < limits.min_glass_level:
            yield rescan(
                f"The scan is too dark: bare glass is at level {level:.0f} of 255. Check the "
                "scanner's lamp and exposure, and rescan.",
                cause="exposure",
            )
        if (clipped := found.get("clipped_share", 0)) > limits.max_clipped_share:
            yield rescan(
                f"The scan is overexposed: {clipped:.0%} of the stain is washed out in at least "
                "one colour. Lower the scanner's exposure, and rescan.",
                cause="exposure",
            )
        if (cast := found.get("colour_cast", 0)) > limits.max_colour_cast:
            yield review(
                f"The scan has a colour cast: bare glass lacks {cast:.0%} of one colour. Set the "
                "scanner's white balance and rescan, unless the mountant is tinted.",
                cause="colour cast",
            )


def _extent(findings: Findings, name: str) -> str:
    share = findings.measurements[f"{name}_share"]
    return f"{share:.1%} of the tissue" if share >= 0.001 else "less than 0.1% of the tissue"
