"""The artefacts stage."""

import functools
import operator
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import Field, FilePath

from stainqc import (
    Findings,
    Flag,
    JudgeOnly,
    Mask,
    Scan,
    Stage,
    StageSettings,
    note,
    rescan,
    review,
)

from . import appearance, makeup
from .faults import find_faults
from .view import View

# What each fault is called, and what to do about it.
_FAULTS = {
    "fold": ("Folds cover", "Cut a new section if that part matters."),
    "bubble": ("Air bubbles cover", "Remount the coverslip and rescan."),
    "edge": ("The coverslip's edge crosses", "Remount the coverslip over the section and rescan."),
    "dust": ("Dust or dark spots hide", "Clean the slide and rescan, unless they are pigment."),
}
_WORTH_A_NOTE = 0.002


class Artefacts(Stage):
    """Finds faults of cutting, mounting and scanning, and gives the tissue that is left to use."""

    name = "artefacts"
    needs = ("tissue", "ink")
    after = ("focus",)
    gives = (*_FAULTS, "stripe", "missing", "usable")

    class Settings(StageSettings):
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
        """More of the tissue than this in missing tiles needs a rescan. Less goes to review."""
        templates: tuple[FilePath, ...] = ()
        """Images to compare colour histograms with, in place of HistoQC's four."""

        def model_post_init(self, _: object) -> None:
            appearance.template_histograms(self.templates)

    def models(self) -> Sequence[Path]:
        return self.settings.templates

    def measure(self, scan: Scan) -> Findings:
        view, tissue = View(scan), scan.masks["tissue"]
        faults = find_faults(view)
        masks = {name: scan.mask(bitmap) for name, bitmap in faults.bitmaps.items()}
        section = (tissue - scan.mask(faults.not_tissue)) | masks["missing"]
        regions = {name: (mask & section).regions() for name, mask in masks.items() if mask}
        hidden = [scan.masks[name] for name in ("ink", "blur") if name in scan.masks]
        masks["usable"] = tissue - functools.reduce(operator.or_, [*masks.values(), *hidden])
        shares = {f"{name}_share": mask.share_of(section) for name, mask in masks.items()}
        shares["edge_scan_share"] = masks["edge"].share
        shares["stripe_contrast"] = faults.stripes.contrast
        parameters = {"stripes": "vertical" if faults.stripes.vertical else "horizontal"}
        return Findings(shares | self._statistics(scan, view, masks), regions, parameters, masks)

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
        if region := findings.region("missing"):
            verdict = rescan if found["missing_share"] > limits.max_missing_share else review
            yield verdict(
                f"Tiles are missing under {_extent(findings, 'missing')}, {region.place}. "
                "Scan or convert the slide again.",
                region,
            )
        for name, (fault, remedy) in _FAULTS.items():
            if region := findings.region(name):
                sentence = f"{fault} {_extent(findings, name)}, {region.place}."
                if found[f"{name}_share"] > getattr(limits, f"max_{name}_share"):
                    yield review(f"{sentence} {remedy}", region)
                elif found[f"{name}_share"] >= _WORTH_A_NOTE:
                    yield note(f"{sentence} That part is left out of the usable tissue.", region)
        if found["stripe_contrast"] > limits.max_stripe_contrast:
            yield review(
                f"{findings.parameters['stripes'].capitalize()} stripes change the brightness by "
                f"{found['stripe_contrast']:.0%}, across the slide. Calibrate the scanner's "
                "illumination and rescan.",
                findings.region("stripe"),
            )


def _extent(findings: Findings, name: str) -> str:
    share = findings.measurements[f"{name}_share"]
    return f"{share:.1%} of the tissue" if share >= 0.001 else "less than 0.1% of the tissue"
