"""The artefacts stage."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from pydantic import Field, FilePath

from stainqc import Findings, Flag, Scan, Stage, StageSettings, note, rescan, review

from . import appearance, makeup
from .folds import find_folds
from .holes import find_holes
from .mounting import find_bubbles, find_dirt, find_edges, grey_lines, stray
from .stripes import find_stripes
from .view import View

# What each fault is called, and what to do about it.
_FAULTS = {
    "fold": ("Folds cover", "Cut a new section if that part matters."),
    "bubble": ("Air bubbles cover", "Remount the coverslip and rescan."),
    "edge": ("The coverslip's edge crosses", "Remount the coverslip over the section and rescan."),
    "dust": ("Dust or dark spots hide", "Clean the slide and rescan, unless they are pigment."),
}
_WORTH_A_NOTE = 0.002
# A seam that changes brightness by less than this is left in the usable tissue.
_STRIPE_DEVIATION = 0.05


class Artefacts(Stage):
    """Finds faults of cutting, mounting and scanning, and gives the tissue that is left to use."""

    name = "artefacts"
    needs = ("tissue", "ink")
    after = ("focus",)
    gives = (*_FAULTS, "stripe", "missing", "usable")

    class Settings(StageSettings):
        max_fold_share: float = Field(0.02, ge=0, le=1)
        """A slide goes to review if folds cover more than this share of its tissue."""
        max_bubble_share: float = Field(0.01, ge=0, le=1)
        """The same for air bubbles."""
        max_edge_share: float = Field(0.005, ge=0, le=1)
        """The same for the edge of the coverslip."""
        max_dust_share: float = Field(0.01, ge=0, le=1)
        """The same for dust and dark spots."""
        max_stripe_contrast: float = Field(0.05, ge=0, le=1)
        """A slide goes to review if stripes change its brightness by more than this share."""
        max_missing_share: float = Field(0.001, ge=0, le=1)
        """More of the tissue than this in missing tiles needs a rescan. Less goes to review."""
        templates: tuple[FilePath, ...] = ()
        """Images to compare colour histograms with, in place of HistoQC's four."""

    def models(self) -> Sequence[Path]:
        return self.settings.templates

    def measure(self, scan: Scan) -> Findings:
        view, tissue = View(scan), scan.masks["tissue"]
        lines = grey_lines(view)
        missing, bubble = find_holes(view), find_bubbles(view, lines)
        edge = find_edges(view, lines & ~bubble)
        stripes = find_stripes(view, bubble | missing)
        striped = np.zeros(view.shape, bool)
        if stripes.contrast > _STRIPE_DEVIATION:
            striped |= np.abs(stripes.deviation) > _STRIPE_DEVIATION
            edge &= ~view.grown(striped, view.mpp)
        fold = find_folds(view, bubble | edge | striped)
        dust = find_dirt(view) & ~(bubble | edge | missing | striped | fold)
        bitmaps = (fold, bubble, edge, dust, striped & view.tissue, missing)
        masks = dict(zip(self.gives, map(scan.mask, bitmaps), strict=False))

        section = (tissue - scan.mask(stray(view, edge | dust))) | masks["missing"]
        measurements = {f"{name}_share": mask.share_of(section) for name, mask in masks.items()}
        regions = {name: (mask & section).regions() for name, mask in masks.items() if mask}
        blur, lost = scan.masks.get("blur"), scan.mask(np.any(bitmaps, axis=0)) | scan.masks["ink"]
        masks["usable"] = tissue - (lost | blur if blur else lost)
        measurements["usable_share"] = masks["usable"].share_of(section)
        measurements["edge_scan_share"] = masks["edge"].share
        measurements["stripe_contrast"] = stripes.contrast

        usable = masks["usable"].resized(view.shape).pixels
        templates = appearance.template_histograms(self.settings.templates)
        statistics = appearance.describe(view, usable, templates)
        if scan.slide.mpp:
            measurements |= {f"{name}_mm2": mask.area_mm2 for name, mask in masks.items()}
            blurred = None if blur is None else blur.resized(view.shape).pixels
            measurements |= makeup.describe(view, blurred, usable)
        else:
            statistics = {name: value for name, value in statistics.items() if "_mm" not in name}
        parameters = {"stripes": "vertical" if stripes.vertical else "horizontal"}
        return Findings(measurements | statistics, regions, parameters, masks)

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
