"""The region stage."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import field_validator

from stainqc import (
    Findings,
    Flag,
    Mask,
    MaskInfo,
    MeasurementInfo,
    NotApplicable,
    Scan,
    Stage,
    StageSettings,
    UsageError,
    note,
    review,
)

from ..ink.mask_files import BadMaskFile, drawn_masks, read_layers


class RegionSettings(StageSettings):
    ending: str | None = None
    """The annotation files' ending, such as `.geojson`. Without one the stage is off."""
    classes: tuple[str, ...] = ()
    """The classes or layers whose shapes make up the region. Unset: all of them."""
    exclude: tuple[str, ...] = ()
    """Classes to cut out of the region. If only these are drawn, the rest is the region."""
    if_missing: Literal["review", "whole"] = "review"
    """For a slide with no such file: `review` holds it, and `whole` checks all of it."""

    @field_validator("ending")
    @classmethod
    def _known_format(cls, ending: str | None) -> str | None:
        if ending and ("/" in ending or not ending.lower().endswith((".geojson", ".json", ".xml"))):
            raise ValueError("it must be the end of a file's name, with .geojson, .json or .xml")
        return ending

    def model_post_init(self, _: object) -> None:
        if (self.classes or self.exclude) and not self.ending:
            raise UsageError('[stage.region] needs the `ending` of the files, such as ".geojson".')


class Region(Stage):
    """Keeps the checks and the usable tissue within annotations from QuPath or ImageScope."""

    name = "region"
    needs = ("tissue",)
    gives = ("region",)
    mask_info = {"region": MaskInfo("What is analysed", "#202020", drawn="outline", limits=True)}
    measurement_info = {
        "tissue_share": MeasurementInfo("Tissue in the region", "share", "Of all the tissue."),
        "tissue_mm2": MeasurementInfo("Tissue area in the region", "mm²", "What is checked."),
    }

    Settings = RegionSettings
    settings: RegionSettings

    def __init__(self, settings: StageSettings | None = None) -> None:
        super().__init__(settings)
        self.sidecars = (self.settings.ending,) if self.settings.ending else ()

    @property
    def enabled(self) -> bool:
        return bool(self.sidecars)

    def measure(self, scan: Scan) -> Findings:
        (ending,), tissue = self.sidecars, scan.masks["tissue"]
        if path := scan.edit(ending):
            region = self._drawn(scan, path)
        elif self.settings.if_missing == "whole":
            region = scan.mask(np.ones((1, 1), bool))
        else:
            raise NotApplicable(f"there is no {ending} file for this scan beside the slide")
        measurements = {"tissue_share": region.share_of(tissue)}
        if scan.slide.mpp:
            measurements["tissue_mm2"] = (region & tissue).area_mm2
        return Findings(measurements, parameters={"drawn": bool(path)}, masks={"region": region})

    def judge(self, findings: Findings) -> Iterator[Flag]:
        share = findings.measurements["tissue_share"]
        if findings.parameters["drawn"] and share:
            yield note(f"Only the annotated region is checked: {share:.1%} of the tissue.")
        elif findings.parameters["drawn"]:
            yield review("The annotated region holds no tissue. Check that it is this slide's.")

    def _drawn(self, scan: Scan, path: Path) -> Mask:
        classes, exclude = self.settings.classes, self.settings.exclude
        try:
            layers = [layer for layer in read_layers(scan, path) if layer.shapes]
            drawn = [
                ("excluded" if _is_among(layer.name, exclude) else "region", layer)
                for layer in layers
                if not classes or _is_among(layer.name, (*classes, *exclude))
            ]
            if not drawn or (classes and "region" not in dict(drawn)):
                others = ", ".join(sorted({layer.name or "no class" for layer in layers}))
                which = f" of {' or '.join(classes)}, only of {others:.200}" if layers else ""
                raise BadMaskFile(f"it has no shapes{which}")
            masks = drawn_masks(scan, drawn, always="excluded")
        except BadMaskFile as error:
            raise BadMaskFile(f"The annotations in {path.name} cannot be used: {error}.") from error
        return masks["region"] - masks["excluded"] if "region" in masks else ~masks["excluded"]


def _is_among(name: str, classes: tuple[str, ...]) -> bool:
    """QuPath's `Tumor: Positive` is also a `Tumor`."""
    own = {name.strip().casefold(), name.partition(":")[0].strip().casefold()}
    return not own.isdisjoint(one.strip().casefold() for one in classes)
