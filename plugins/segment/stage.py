"""The segment stage."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from stainqc import (
    Findings,
    Flag,
    MaskInfo,
    MeasurementInfo,
    Region,
    Scan,
    Stage,
    StageSettings,
    UsageError,
    mask_names,
    no_such_class,
    note,
    rescan,
    review,
)

from .segmentation import Segmentation
from .segmenter import Segmenter, name_of
from .settings import SegmentSettings

_WORTH_A_NOTE = 0.002
_MOST_PLACES = 5


class Segment(Stage):
    """Runs a lab's own segmentation model, whose faults are left out of the usable tissue."""

    name = "segment"
    needs: tuple[str, ...] = ("tissue",)
    measurement_info = {
        "faults_share": MeasurementInfo("Segmented faults", "share", "Of the tissue, together."),
        "share_*": MeasurementInfo("Segmented as *", "share", "Of the tissue."),
        "area_*_mm2": MeasurementInfo("Area segmented as *", "mm²", "Within the tissue."),
        "tiles": MeasurementInfo("Tiles segmented", "", "How many the model saw.", "detail"),
    }

    Settings = SegmentSettings
    settings: SegmentSettings

    def __init__(self, settings: StageSettings | None = None) -> None:
        super().__init__(settings)
        self._inherited: dict[str, MaskInfo] = {}
        """The masks of the stages that it replaces."""
        if self.settings.model:
            try:
                self._segmenter = Segmenter(self.settings, self.name)
            except UsageError as error:
                cause = str(error).rstrip(".")
                raise UsageError(
                    f"The segmenter {self.settings.model} cannot be used: {cause}."
                ) from error
            self._declare()

    @property
    def enabled(self) -> bool:
        return self.settings.model is not None

    def models(self) -> Sequence[Path]:
        return [self.settings.model] if self.settings.model else []

    def take_place_of(self, other: Stage) -> None:
        self._inherited |= {name: other.mask_info.get(name, MaskInfo()) for name in other.gives}
        if "tissue" in self._inherited:
            self.needs = ()
            if not self._segmenter.background:
                raise UsageError(
                    f"To find tissue, {self.name} must know which of its classes are not tissue: "
                    f"set stage.{self.name}.background."
                )
        self._declare()

    def _declare(self) -> None:
        """A class keeps its name as a mask, unless that is another stage's."""
        segmenter, taken = self._segmenter, mask_names() - self._inherited.keys() | {"usable"}
        colours = {name_of(label): colour for label, colour in self.settings.colours.items()}
        self._classes = [name for name in segmenter.classes if name not in segmenter.background]
        if not self._classes:
            raise UsageError(f"Every class of stage.{self.name}.model is background.")
        self._made_of: dict[str, list[str]] = {}
        declared = {}
        for name in self._classes:
            mask = f"{self.name}_{name}" if name in taken or name[0].isdigit() else name
            info = self._inherited.get(mask, MaskInfo(f"Segmented as {name.replace('_', ' ')}"))
            spoils, colour = info.spoils or name in segmenter.faults, colours.get(name, info.colour)
            declared[mask], self._made_of[mask] = (
                replace(info, spoils=spoils, colour=colour),
                [name],
            )
        self._faults = [self._made_of[mask][0] for mask, info in declared.items() if info.spoils]
        if "tissue" in self._inherited:
            declared["tissue"], self._made_of["tissue"] = self._inherited["tissue"], self._classes
        self.mask_info, self.gives = declared, tuple(declared)

    def measure(self, scan: Scan) -> Findings:
        within = None if "tissue" in self.gives else scan.masks["tissue"]
        found = Segmentation(scan, self._segmenter, scan.model(*self.models()), within)
        tissue_mm2 = found.area_mm2(self._classes if within is None else self._segmenter.classes)

        def share(classes: Sequence[str]) -> float:
            return found.area_mm2(classes) / tissue_mm2 if tissue_mm2 else 0

        measurements = {"tiles": found.tiles, "faults_share": share(self._faults)}
        for name in self._classes:
            measurements[f"share_{name}"] = share([name])
            measurements[f"area_{name}_mm2"] = found.area_mm2([name])
        return Findings(
            measurements,
            regions={name: found.mask([name]).regions(_MOST_PLACES) for name in self._classes},
            parameters={"classes": self._classes, "faults": self._faults},
            masks={mask: found.mask(classes) for mask, classes in self._made_of.items()},
        )

    def judge(self, findings: Findings) -> Iterator[Flag]:
        found, settings = findings.measurements, self.settings
        limits = [(rescan, *limit) for limit in settings.rescan_above.items()]
        limits += [(review, *limit) for limit in settings.review_above.items()]
        for flag, label, limit in limits:
            if (share := found.get(f"share_{name_of(label)}")) is None:
                classes = findings.parameters["classes"]
                yield review(f"Not checked: {no_such_class(name_of(label), classes)}.")
            elif share > limit:
                advice = "Scan the slide again" if flag is rescan else "Look at that part"
                then = f"; the limit is {limit:.1%}. {advice}."
                yield _flag(flag, findings, [name_of(label)], share, then)
        faults = [name for name in findings.parameters["faults"] if found[f"share_{name}"]]
        faults.sort(key=lambda name: -found[f"share_{name}"])
        if (share := found["faults_share"]) > settings.max_fault_share:
            then = f"; the limit is {settings.max_fault_share:.1%}. Look at that part."
            yield _flag(review, findings, faults, share, then)
        elif share >= _WORTH_A_NOTE:
            yield _flag(note, findings, faults, share, ". It is left out of the usable tissue.")


def _flag(
    make: Callable[[str, Region | None], Flag],
    findings: Findings,
    classes: Sequence[str],
    share: float,
    then: str,
) -> Flag:
    region, what = findings.region(classes[0]), " or ".join(classes).replace("_", " ")
    where = f", {region.place}" if region else ""
    flag = make(f"{share:.1%} of the tissue is segmented as {what}{where}{then}", region)
    return replace(flag, cause=classes[0].replace("_", " "))
