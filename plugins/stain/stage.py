"""The `stain` stage."""

from collections.abc import Iterator

from pydantic import Field

from stainqc import (
    Findings,
    Flag,
    JudgeOnly,
    Region,
    Scan,
    Stage,
    StageSettings,
    note,
    review,
    sample_tissue,
)

from .evenness import palest_side
from .hue import hue_and_saturation
from .strength import dye_colours, dye_strengths

# At coarser scales nuclei blend into their surroundings, and fat looks like weak stain.
_COARSEST_JUDGED_MPP = 2.5
# A smaller field with this much eosin may be well-stained stroma that has no nuclei to show.
_SMALL_FIELD_MM2, _STROMA_EOSIN = 0.5, 0.15


class Stain(Stage):
    """Tells H&E from other stains, and flags H&E that is weak, heavy or uneven."""

    name = "stain"
    needs = ("tissue", "ink")

    class Settings(StageSettings):
        expect_he: JudgeOnly[bool] = False
        """Sends any other stain to review. By default it passes with a note."""
        weak_haematoxylin: JudgeOnly[float] = Field(0.25, ge=0)
        """The optical density under which haematoxylin is weak."""
        weak_eosin: JudgeOnly[float] = Field(0.04, ge=0)
        """The optical density under which eosin is weak."""
        heavy_haematoxylin: JudgeOnly[float] = Field(1.9, gt=0)
        """The optical density over which haematoxylin is heavy."""
        heavy_eosin: JudgeOnly[float] = Field(1.1, gt=0)
        """The optical density over which eosin is heavy."""
        max_unevenness: JudgeOnly[float] = Field(0.45, ge=0, le=1)
        """The share of the stain's strength that one side of the tissue may lack."""

    def measure(self, scan: Scan) -> Findings:
        sample = sample_tissue(scan)
        if sample.is_empty:
            inked = scan.masks["ink"].share_of(scan.masks["tissue"]) > 0.5
            return Findings(parameters={"unstained": bool(sample.fields) and not inked})
        measurements = hue_and_saturation(sample.all_colours[sample.stained])
        if other := sample.why_not_he():
            return Findings(measurements | {"is_he": 0}, parameters={"not_he": other})
        measurements |= {"is_he": 1, "separation_degrees": sample.dyes.separation_degrees}
        regions = {}
        if palest := palest_side(sample):
            measurements["unevenness"] = palest[0]
            regions["palest"] = [Region.of(palest[1], scan.slide.box)]
        resolved = sample.mpp is not None and sample.mpp <= _COARSEST_JUDGED_MPP
        small = resolved and scan.masks["tissue"].area_mm2 < _SMALL_FIELD_MM2
        parameters = dye_colours(sample) | {"nuclei_resolved": resolved, "small_field": small}
        return Findings(measurements | dye_strengths(sample), regions, parameters)

    def judge(self, findings: Findings) -> Iterator[Flag]:
        if findings.parameters.get("unstained"):
            yield review("The tissue shows next to no stain. Check that the slide was stained.")
        elif other := findings.parameters.get("not_he"):
            flag = review if self.settings.expect_he else note
            yield flag(f"The stain is not H&E: {other}. Its strength is not judged.")
        elif findings.parameters.get("nuclei_resolved"):
            yield from self._strength_flags(findings)
        elif findings.measurements:
            yield note(
                "The stain's strength is not judged: that needs a known scale "
                f"of {_COARSEST_JUDGED_MPP:g} µm a pixel or finer."
            )

    def _strength_flags(self, findings: Findings) -> Iterator[Flag]:
        settings, measured = self.settings, findings.measurements
        stroma = findings.parameters.get("small_field") and measured["eosin"] > _STROMA_EOSIN
        for dye, weak, heavy in (
            ("haematoxylin", settings.weak_haematoxylin, settings.heavy_haematoxylin),
            ("eosin", settings.weak_eosin, settings.heavy_eosin),
        ):
            strength = measured[dye]
            if strength < weak and dye == "haematoxylin" and stroma:
                yield note("Little haematoxylin shows, but so small a field may just lack nuclei.")
            elif strength < weak:
                yield review(
                    f"The {dye} is weak: optical density {strength:.3f}, under {weak:g}. "
                    "Check the bath, and restain if detail is lost."
                )
            elif strength > heavy:
                yield review(
                    f"The {dye} is heavy: optical density {strength:.3f}, over {heavy:g}. "
                    "Check the staining time and the section's thickness."
                )
        unevenness, side = findings.measurements.get("unevenness", 0), findings.region("palest")
        if side and unevenness > settings.max_unevenness:
            yield review(
                f"The stain is uneven: {unevenness:.0%} weaker in one part, {side.place}. "
                "Check the level of the baths and the dewaxing.",
                side,
            )
