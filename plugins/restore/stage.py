"""The restore stage."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import FilePath

from stainqc import Correction, Findings, Flag, Scan, Stage, StageSettings, check_model, review
from stainqc.colour import USUAL_GLASS

from .correction import MODEL, FieldCorrection
from .cyclegan import correction as cyclegan
from .layout import KIND
from .missed_tissue import can_follow_tissue, missed_tissue
from .reference import borrowed_reference, check_reference, own_reference

_MODELS = {"field": (MODEL, KIND), "cyclegan": (cyclegan.MODEL, cyclegan.KIND)}


class Restore(Stage):
    """Removes marker ink from the corrected slide."""

    name = "restore"
    needs = ("tissue", "ink", "opaque", "suspect")
    required = False
    version = "6"

    class Settings(StageSettings):
        method: Literal["field", "cyclegan"] = "field"
        """`field` only changes colours. `cyclegan` repaints the pixels, and can invent texture."""
        model: FilePath | None = None
        """A model made by `stainqc train` for this method, in place of the one that ships."""
        reference: FilePath | None = None
        """An ink-free image from the same lab, whose colours serve for fields wholly under ink."""

        def model_post_init(self, _: object) -> None:
            shipped, kind = _MODELS[self.method]
            # A CycleGAN may take patches only, unlike the one that ships.
            check_model(self.model, shipped if self.method == "field" else None, kind=kind)
            if self.reference:
                check_reference(self.reference)

    def models(self) -> Sequence[Path]:
        shipped, _ = _MODELS[self.settings.method]
        return [self.settings.model or shipped, *filter(None, [self.settings.reference])]

    def measure(self, scan: Scan) -> Findings:
        if not scan.masks["ink"]:
            return Findings()
        if self.settings.method == "cyclegan":
            return Findings(parameters={"method": "cyclegan"})
        reference, source = own_reference(scan), "slide"
        if "stain" not in reference and self.settings.reference:
            reference = borrowed_reference(self.settings.reference, scan.slide) | reference
            source = "reference"
        if "stain" not in reference:
            source = "guess" if scan.masks["tissue"] else "no tissue"
        glass = reference.get("glass", np.full(3, USUAL_GLASS))
        if can_follow_tissue(scan) and (missed := missed_tissue(scan, glass)):
            reference["missed_tissue"] = missed.pixels
        return Findings(parameters={"method": "field", "stain_from": source}, arrays=reference)

    def judge(self, findings: Findings) -> Iterator[Flag]:
        if findings.parameters.get("stain_from") == "guess":
            yield review(
                "No tissue is clear of the ink, so the restored colours are a guess at a usual "
                "H&E. Check that there is tissue under it, or wipe the coverslip and rescan."
            )

    def correction(self, scan: Scan, findings: Findings) -> Correction | None:
        if not scan.masks["ink"]:
            return None
        if self.settings.method == "cyclegan":
            return cyclegan.CycleGanCorrection(scan, self.models()[0])
        return FieldCorrection(scan, self.models()[0], findings.arrays)
