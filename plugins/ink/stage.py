"""The ink stage."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import Field, FilePath

from stainqc import (
    Findings,
    Flag,
    Mask,
    Scan,
    Stage,
    StageSettings,
    likelihoods,
    note,
    review,
    working_picture,
)

from . import circled
from .colours import pen_colours
from .marks import sort_marks
from .mask_files import SIDECARS, editable_files, edited_file, edited_masks
from .opacity import opaque_ink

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
        circled_model: FilePath | None = None
        """The same for `stainqc train circled`."""
        max_opaque_share: float = Field(0.002, ge=0, le=1)
        """A slide goes to review if opaque ink hides more than this share of its tissue."""
        max_suspect_share: float = Field(0.001, ge=0, le=1)
        """A slide goes to review if doubtful marks lie on more than this share of its tissue."""

    def models(self) -> Sequence[Path]:
        return self.settings.model or SHIPPED_MODEL, self.settings.circled_model or circled.MODEL

    def measure(self, scan: Scan) -> Findings:
        picture, mpp = working_picture(scan)
        tissue = scan.masks["tissue"]
        under = tissue.resized(picture.shape).pixels
        marked, hidden = likelihoods(scan.model(self.models()[0]), picture, "ink", "opaque")
        masks = edited_masks(scan)
        if masks is None:
            marked[scan.slide.unscanned().resized(picture.shape).pixels] = 0
            pen, doubtful = sort_marks(picture, marked, under, scan.slide.mpp and mpp / 1000)
            masks = {"ink": scan.mask(pen), "suspect": scan.mask(doubtful)}
        # What a person drew stands, and the rest follows from it.
        ink = masks["ink"] | masks.get("opaque", masks["ink"])
        inked = ink.resized(picture.shape).pixels
        line = ink | masks["suspect"] if ink and "suspect" in masks else ink
        masks = {
            "ink": ink,
            "opaque": masks.get("opaque")
            or ink & scan.mask(opaque_ink(picture, hidden, inked, mpp)),
            "suspect": masks.get("suspect", ink) - ink,
            "circled": masks.get("circled")
            or circled.circled_region(scan, line, tissue, self.models()[1]),
        }
        regions = {name: (masks[name] & tissue).regions() for name in ("opaque", "suspect")}
        parameters = {
            "colours": pen_colours(picture, inked, under),
            "edited": edited_file(scan) is not None,
        }
        return Findings(
            _measurements(masks, tissue),
            regions | {"ink": ink.regions()},
            parameters,
            masks,
            files=editable_files(scan, masks),
        )

    def judge(self, findings: Findings) -> Iterator[Flag]:
        found = findings.measurements
        if findings.parameters["edited"]:
            yield note("The ink is as drawn in the corrected mask beside the slide.")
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


def _measurements(masks: Mapping[str, Mask], tissue: Mask) -> dict[str, float]:
    found = {"share": masks["ink"].share}
    for name, mask in masks.items():
        prefix = "" if name == "ink" else f"{name}_"
        found[f"{prefix}tissue_share"] = mask.share_of(tissue)
        if mask.mpp:
            found[f"{prefix}area_mm2"] = mask.area_mm2
    return found


def _percent(share: float) -> str:
    return "under 0.1%" if share < 0.001 else f"{share:.{1 if share < 0.1 else 0}%}"


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
