"""The `stain` stage."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, FilePath, NonNegativeFloat

from stainqc import (
    Findings,
    Flag,
    JudgeOnly,
    MeasurementInfo,
    Region,
    Scan,
    Stage,
    StageSettings,
    check_model,
    note,
    review,
    sample_tissue,
)
from stainqc.colour import STAIN_MODEL, Sample, StainKind, stain_probabilities

from .evenness import palest_side
from .hue import hue_and_saturation
from .kind import seen_kind, stated_kind
from .strength import dye_colours, dye_strengths, stain_strength

# At coarser scales nuclei blend into their surroundings, and fat looks like weak stain.
_COARSEST_JUDGED_MPP = 2.5
# A smaller field with this much eosin may be well-stained stroma that has no nuclei to show.
_SMALL_FIELD_MM2, _STROMA_EOSIN = 0.5, 0.15
_STAINS = (StainKind.HE, StainKind.IHC, StainKind.SPECIAL, StainKind.CYTOLOGY)


def _a_stain(kind: StainKind) -> StainKind:
    if kind not in _STAINS:
        raise ValueError(f"it must be one of {', '.join(_STAINS)}")
    return kind


StatedKind = Annotated[StainKind, AfterValidator(_a_stain)]


class Stain(Stage):
    """Tells what a slide is stained with, and flags stain that is absent, weak, heavy or uneven."""

    name = "stain"
    version = "2"
    needs = ("tissue", "ink")
    measurement_info = {
        "haematoxylin": MeasurementInfo("Haematoxylin", "OD", "Its optical density in nuclei."),
        "eosin": MeasurementInfo("Eosin", "OD", "Its optical density where it is strong."),
        "strength": MeasurementInfo(
            "Stain strength", "OD", "The optical density of the densest parts."
        ),
        "hue": MeasurementInfo(
            "Hue", "turns", "Round the colour circle from red. H&E has 0.7 to 1."
        ),
        "saturation": MeasurementInfo("Saturation", "of 1", "How vivid the stain is."),
        "unevenness": MeasurementInfo("Uneven stain", "share", "What the palest side lacks."),
        "*_spread": MeasurementInfo("*, spread", "", "The standard deviation of the *.", "detail"),
        "separation_degrees": MeasurementInfo(
            "Dye separation", "°", "The angle between the dyes.", "detail"
        ),
        "he_probability": MeasurementInfo(
            "Probability of H&E", "share", "Whatever stain is stated.", "detail"
        ),
        "is_he": MeasurementInfo("Is H&E", "", "1 if so, or else 0.", "detail"),
        "is_ihc": MeasurementInfo("Is an immunostain", "", "1 if so, or else 0.", "detail"),
        "is_special": MeasurementInfo("Is a special stain", "", "1 if so, or else 0.", "detail"),
        "is_cytology": MeasurementInfo("Is cytology", "", "1 if so, or else 0.", "detail"),
    }

    class Settings(StageSettings):
        kind: StatedKind | None = None
        """States every slide's stain: H&E, IHC, special or cytology. Unset: it is recognized."""
        names: dict[str, StatedKind] = Field(default={})
        """States the kind of stain by patterns on the identity's stain or the file's name."""
        min_he_probability: float = Field(0.9, gt=0, le=1)
        """How sure the network must be before a slide counts as H&E, and is normalized."""
        model: FilePath | None = None
        """A model made by `stainqc train stain`, in place of the one that ships."""
        expect_he: JudgeOnly[bool] = False
        """Sends any other stain to review. By default it passes with a note."""
        weak_haematoxylin: JudgeOnly[float] = Field(0.15, ge=0)
        """In H&E, the optical density under which haematoxylin is weak."""
        weak_eosin: JudgeOnly[float] = Field(0.03, ge=0)
        """In H&E, the optical density under which eosin is weak."""
        heavy_haematoxylin: JudgeOnly[float] = Field(1.9, gt=0)
        """In H&E, the optical density over which haematoxylin is heavy."""
        heavy_eosin: JudgeOnly[float] = Field(1.1, gt=0)
        """In H&E, the optical density over which eosin is heavy."""
        max_unevenness: JudgeOnly[float] = Field(0.5, ge=0, le=1)
        """In H&E, the share of the stain's strength that one side of the tissue may lack."""
        min_strength: JudgeOnly[dict[StatedKind, NonNegativeFloat]] = Field(default={})
        """For each kind, the `stain.strength` under which it is weak, such as `IHC = 0.1`."""
        max_strength: JudgeOnly[dict[StatedKind, NonNegativeFloat]] = Field(default={})
        """For each kind, the `stain.strength` over which it is heavy."""

        def model_post_init(self, _: object) -> None:
            check_model(self.model, STAIN_MODEL, stains=StainKind.HE)

    def models(self) -> Sequence[Path]:
        return [self.settings.model or STAIN_MODEL]

    def measure(self, scan: Scan) -> Findings:
        settings, sample = self.settings, sample_tissue(scan, without="ink")
        mostly_inked = scan.masks["ink"].share_of(scan.masks["tissue"]) > 0.5
        if not sample.fields or (sample.is_empty and mostly_inked):
            return Findings()
        probabilities = stain_probabilities(sample, scan.model(self.models()[0]))
        seen = seen_kind(probabilities, settings.min_he_probability)
        if sample.is_empty and seen != StainKind.CYTOLOGY:
            seen = StainKind.UNSTAINED
        named = stated_kind(scan.slide.path.name, scan.identity.stain, settings.names)
        stated = named or settings.kind
        kind = stated if stated and seen != StainKind.UNSTAINED else seen

        measurements = {f"is_{one.name.lower()}": float(one == kind) for one in _STAINS}
        measurements["he_probability"] = probabilities[StainKind.HE]
        resolved = sample.mpp is not None and sample.mpp <= _COARSEST_JUDGED_MPP
        parameters: dict[str, Any] = {
            "kind": kind,
            "looks_like": seen,
            "probabilities": {one: round(value, 3) for one, value in probabilities.items()},
            "nuclei_resolved": resolved,
        }
        if not sample.is_empty:
            measurements |= hue_and_saturation(sample.all_colours[sample.stained])
            measurements["strength"] = stain_strength(sample)
        if kind != StainKind.HE or not len(sample.colours):
            return Findings(measurements, parameters=parameters)
        parameters["small_field"] = resolved and scan.masks["tissue"].area_mm2 < _SMALL_FIELD_MM2
        return _with_dyes(scan, sample, measurements, parameters)

    def judge(self, findings: Findings) -> Iterator[Flag]:
        if (kind := _kind_in(findings)) is None:
            return
        if kind == StainKind.UNSTAINED:
            yield review("The section looks unstained. Check that the slide was stained.")
            return
        yield from self._kind_flags(kind, StainKind(findings.parameters.get("looks_like", kind)))
        if findings.parameters.get("nuclei_resolved"):
            yield from self._strength_flags(kind, findings)
            if "haematoxylin" in findings.measurements:
                yield from self._dye_flags(findings)
        elif (
            kind == StainKind.HE or kind in self.settings.min_strength | self.settings.max_strength
        ):
            yield note(
                "The stain's strength is not judged: that needs a known scale "
                f"of {_COARSEST_JUDGED_MPP:g} µm a pixel or finer."
            )

    def _kind_flags(self, kind: StainKind, seen: StainKind) -> Iterator[Flag]:
        flag = review if self.settings.expect_he else note
        if kind == StainKind.UNSURE:
            yield flag("The stain is not surely H&E. If it is, state that in the settings.")
        elif kind == seen != StainKind.HE:
            yield flag(f"The stain is not H&E: the slide looks like {kind.phrase}.")
        elif seen not in (kind, StainKind.UNSURE) and StainKind.HE in (kind, seen):
            yield flag(f"The slide is stated to be {kind.phrase}, but looks like {seen.phrase}.")
        elif kind != StainKind.HE:
            yield flag(f"The stain is not H&E: the slide is stated to be {kind.phrase}.")

    def _strength_flags(self, kind: StainKind, findings: Findings) -> Iterator[Flag]:
        if (strength := findings.measurements.get("strength")) is None:
            return
        if strength < (weak := self.settings.min_strength.get(kind, 0)):
            yield _weak("stain", strength, weak)
        elif strength > (heavy := self.settings.max_strength.get(kind, strength)):
            yield _heavy("stain", strength, heavy)

    def _dye_flags(self, findings: Findings) -> Iterator[Flag]:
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
                yield _weak(dye, strength, weak)
            elif strength > heavy:
                yield _heavy(dye, strength, heavy)
        unevenness, side = findings.measurements.get("unevenness", 0), findings.region("palest")
        if side and unevenness > settings.max_unevenness:
            yield review(
                f"The stain is uneven: {unevenness:.0%} weaker in one part, {side.place}. "
                "Check the level of the baths and the dewaxing.",
                side,
            )


def _with_dyes(
    scan: Scan, sample: Sample, measurements: dict[str, float], parameters: dict[str, Any]
) -> Findings:
    measurements = measurements | dye_strengths(sample)
    measurements["separation_degrees"] = sample.dyes.separation_degrees
    regions = {}
    if palest := palest_side(sample):
        measurements["unevenness"] = palest[0]
        regions["palest"] = [Region.of(palest[1], scan.slide.box)]
    return Findings(measurements, regions, parameters | dye_colours(sample))


def _kind_in(findings: Findings) -> StainKind | None:
    if kind := findings.parameters.get("kind"):
        return StainKind(kind)
    # The stage's first version stored no kind.
    if findings.parameters.get("unstained"):
        return StainKind.UNSTAINED
    if "is_he" in findings.measurements:
        return StainKind.HE if findings.measurements["is_he"] else StainKind.UNSURE
    return None


def _weak(what: str, strength: float, limit: float) -> Flag:
    return review(
        f"The {what} is weak: optical density {strength:.3f}, under {limit:g}. "
        "Check the bath, and restain if detail is lost."
    )


def _heavy(what: str, strength: float, limit: float) -> Flag:
    return review(
        f"The {what} is heavy: optical density {strength:.3f}, over {limit:g}. "
        "Check the staining time and the section's thickness."
    )
