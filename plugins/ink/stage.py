"""The ink stage."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from pydantic import Field, FilePath

from stainqc import Findings, Flag, Scan, Stage, StageSettings, note, review, working_picture

from .circled import MODELS, circled_region
from .colours import pen_colours
from .mask_files import SIDECARS, editable_files, edited_masks

SHIPPED_MODEL = Path(__file__).with_name("ink.onnx")


class Ink(Stage):
    """Finds marker ink, tells whether the tissue under it can be restored, and what it circles."""

    name = "ink"
    needs = ("tissue",)
    gives = ("ink", "opaque", "suspect", "circled")
    sidecars = SIDECARS

    class Settings(StageSettings):
        model: FilePath | None = None
        """A model made by `stainqc train ink`, in place of the one that ships."""
        max_opaque_share: float = Field(0.002, ge=0, le=1)
        """A slide goes to review if opaque ink hides more than this share of its tissue."""
        max_suspect_share: float = Field(0.001, ge=0, le=1)
        """A slide goes to review if doubtful marks lie on more than this share of its tissue."""

    def models(self) -> Sequence[Path]:
        return MODELS

    def measure(self, scan: Scan) -> Findings:
        picture, _ = working_picture(scan)
        tissue = scan.masks["tissue"]
        smooth = cv2.blur(picture, (3, 3))
        red, green, blue = np.moveaxis(smooth.astype(np.int16), 2, 0)
        found = (red < green - 10) | (smooth.max(2) < 105)
        found |= (red > 2.2 * green) & (red > 2.2 * blue)
        levels = cv2.morphologyEx(found.view(np.uint8), cv2.MORPH_OPEN, np.ones((9, 9), np.uint8))
        found = cv2.dilate(levels, np.ones((3, 3), np.uint8)).view(bool)
        masks = edited_masks(scan) or {"ink": scan.mask(found)}
        masks.setdefault("opaque", masks["ink"] & scan.mask(smooth.max(2) < 24))
        masks.setdefault("suspect", scan.mask(np.zeros_like(found)))
        masks.setdefault("circled", circled_region(scan, masks["ink"], tissue))
        measurements = {"share": masks["ink"].share}
        for name, mask in masks.items():
            prefix = "" if name == "ink" else f"{name}_"
            measurements[f"{prefix}tissue_share"] = mask.share_of(tissue)
            if scan.slide.mpp:
                measurements[f"{prefix}area_mm2"] = mask.area_mm2
        regions = {name: (masks[name] & tissue).regions() for name in ("opaque", "suspect")}
        regions["ink"] = masks["ink"].regions()
        ink, under = (mask.resized(picture.shape).pixels for mask in (masks["ink"], tissue))
        return Findings(
            measurements,
            regions,
            {"colours": pen_colours(picture, ink, under)},
            masks,
            files=editable_files(scan, masks),
        )

    def judge(self, findings: Findings) -> Iterator[Flag]:
        found = findings.measurements
        if place := findings.region("ink"):
            pens = _listed(list(findings.parameters["colours"])).capitalize()
            area = f" ({found['area_mm2']:.2f} mm²)" if "area_mm2" in found else ""
            covered = found["tissue_share"]
            where = f"covers {_percent(covered)} of the tissue" if covered else "is on glass only"
            yield note(f"{pens} marker ink{area} {where}, {place.place}.", place)
        hidden, place = found["opaque_tissue_share"], findings.region("opaque")
        if place and hidden > self.settings.max_opaque_share:
            yield review(
                f"Opaque ink hides {_percent(hidden)} of the tissue, {place.place}, which cannot "
                "be restored. Wipe the coverslip and rescan if that tissue matters.",
                place,
            )
        doubtful, place = found["suspect_tissue_share"], findings.region("suspect")
        if place and doubtful > self.settings.max_suspect_share:
            yield review(
                f"A mark on {_percent(doubtful)} of the tissue, {place.place}, may be ink, or may "
                "be blood, pigment or margin dye. It is left unchanged: look at it, and wipe the "
                "coverslip and rescan if it is ink.",
                place,
            )


def _percent(share: float) -> str:
    return "under 0.1%" if share < 0.001 else f"{share:.{1 if share < 0.1 else 0}%}"


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
