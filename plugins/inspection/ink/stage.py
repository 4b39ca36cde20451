"""The ink stage."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import Field, FilePath

from stainqc import (
    Findings,
    Flag,
    JudgeOnly,
    Mask,
    MaskInfo,
    MeasurementInfo,
    Scan,
    Stage,
    note,
    review,
)

from ..networks.close_look import CloseLook
from ..networks.overview import OverviewMaps, overview_maps
from ..networks.tiles import has_high_power
from ..pen import pen_marks
from ..settings import NetworkSettings
from .circled import circled_region
from .circled.lab_model import check_circled_model
from .colours import pen_colours
from .mask_files import SIDECARS, editable_files, edited_masks
from .opacity import opaque_places
from .smears import smears_beside


class Ink(Stage):
    """Finds marker ink, tells whether the tissue under it can be restored, and what it circles."""

    name = "ink"
    version = "6"
    needs = ("tissue",)
    gives = ("ink", "opaque", "suspect", "circled")
    sidecars = SIDECARS
    mask_info = {
        "ink": MaskInfo("Marker ink", "#0072ff", spoils=True),
        "opaque": MaskInfo("Ink that nothing shows through", "#d50000", spoils=True),
        "suspect": MaskInfo("Marks that may be ink", "#ffc800"),
        "circled": MaskInfo("What a pen line encloses", "#56b4e9", drawn="outline"),
    }
    measurement_info = {
        "tissue_share": MeasurementInfo("Tissue under ink", "share", "Of the tissue.", "headline"),
        "area_mm2": MeasurementInfo("Ink area", "mm²", "On tissue and on glass."),
        "share": MeasurementInfo("Ink in the scan", "share", "Of the scanned area.", "detail"),
        "opaque_tissue_share": MeasurementInfo(
            "Tissue under opaque ink", "share", "It cannot be restored."
        ),
        "suspect_tissue_share": MeasurementInfo(
            "Tissue under doubtful marks", "share", "They may be ink."
        ),
        "circled_tissue_share": MeasurementInfo(
            "Circled tissue", "share", "What a pen line encloses."
        ),
        "*_area_mm2": MeasurementInfo("* area", "mm²", "The * mask, on tissue or not.", "detail"),
    }

    class Settings(NetworkSettings):
        needed_maps = ("ink", "opaque")

        circled_model: FilePath | None = None
        """A model of your own, from an earlier release, that adjusts the circled outline."""
        max_opaque_share: JudgeOnly[float] = Field(0.002, ge=0, le=1)
        """A slide goes to review if opaque ink hides more than this share of its tissue."""
        max_suspect_share: JudgeOnly[float] = Field(0.001, ge=0, le=1)
        """A slide goes to review if doubtful marks lie on more than this share of its tissue."""

        def model_post_init(self, context: object) -> None:
            super().model_post_init(context)
            if self.circled_model:
                check_circled_model(self.circled_model)

    def models(self) -> Sequence[Path]:
        return *self.settings.networks, *filter(None, [self.settings.circled_model])

    def measure(self, scan: Scan) -> Findings:
        model, close_up_model = self.settings.networks
        maps, tissue = overview_maps(scan, model), scan.masks["tissue"]
        under = tissue.resized(maps.picture.shape).pixels
        # What a person drew stands, and the rest follows from it.
        edited = edited_masks(scan)
        given = edited or _found_masks(maps, CloseLook(scan, close_up_model))
        ink = given["ink"] | given.get("opaque", given["ink"])
        masks = {"ink": ink, "opaque": ink, "suspect": given.get("suspect", ink) - ink}
        inked = ink.resized(under.shape).pixels
        if ink:
            masks["opaque"] = given.get("opaque") or ink & scan.mask(
                opaque_places(scan.whole, maps, inked)
            )
        line = ink | masks["suspect"] if ink else ink
        masks["circled"] = given.get("circled") or circled_region(
            scan, line, tissue, self.settings.circled_model
        )
        regions = {name: (masks[name] & tissue).regions() for name in ("opaque", "suspect")}
        colours = pen_colours(maps.picture, inked, under)
        return Findings(
            _measurements(masks, tissue),
            regions | {"ink": ink.regions()},
            {"colours": colours, "edited": edited is not None},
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


def _found_masks(maps: OverviewMaps, look: CloseLook) -> dict[str, Mask]:
    marks, scan = pen_marks(maps, look), look.scan
    pen = marks.pen
    if pen.any() and has_high_power(scan):
        tissue = scan.masks["tissue"].resized(pen.shape).pixels
        pen = pen | smears_beside(maps.picture, maps.mpp, pen, tissue) & ~marks.doubtful
    return {"ink": scan.mask(pen), "suspect": scan.mask(marks.doubtful)}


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
