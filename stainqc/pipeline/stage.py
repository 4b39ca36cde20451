"""What a plugin implements: a stage, its settings, and what it gives back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeVar

from stainqc.geometry import Region
from stainqc.settings import Table

from .declarations import MaskInfo, MeasurementInfo

if TYPE_CHECKING:
    import numpy as np

    from stainqc.mask import Mask

    from .correction import Correction
    from .scan import Scan

TISSUE, USABLE = "tissue", "usable"
"""The two masks that mean something to the host."""


class Verdict(StrEnum):
    """From best to worst."""

    PASS = "pass"
    REVIEW = "review"
    RESCAN = "rescan"


@dataclass(frozen=True)
class Flag:
    """One reason: a sentence that says what, where, how much and what to do."""

    verdict: Verdict
    reason: str
    region: Region | None = None
    stage: str = ""
    """Filled in by the host."""
    # Not compared, so that a flag that was stored without one is still the same flag.
    cause: str = field(default="", compare=False)
    """A word or two by which reports count it, such as `folds`. Unset: its stage's name."""


def note(reason: str, region: Region | None = None) -> Flag:
    """Worth knowing, but no cause to hold the slide."""
    return Flag(Verdict.PASS, reason, region)


def review(reason: str, region: Region | None = None, *, cause: str = "") -> Flag:
    return Flag(Verdict.REVIEW, reason, region, cause=cause)


def rescan(reason: str, region: Region | None = None, *, cause: str = "") -> Flag:
    return Flag(Verdict.RESCAN, reason, region, cause=cause)


@dataclass(frozen=True)
class Findings:
    """What a stage measured. The host stores all of it; `judge` sees the first three."""

    measurements: Mapping[str, float] = field(default_factory=dict)
    """Finite numbers in physical units, or shares of 1."""
    regions: Mapping[str, Sequence[Region]] = field(default_factory=dict)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """Small JSON values, such as the colours found or a fitted transform."""
    masks: Mapping[str, "Mask"] = field(default_factory=dict)
    arrays: Mapping[str, "np.ndarray"] = field(default_factory=dict)
    """Numeric arrays that the stage's correction is rebuilt from."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Further files for the slide's folder, by name, such as a heat map."""

    def region(self, name: str) -> Region | None:
        """The first region of this name, which by custom is the largest."""
        return next(iter(self.regions.get(name, ())), None)


_JUDGE_ONLY = "judge only"
_Value = TypeVar("_Value")
JudgeOnly = Annotated[_Value, _JUDGE_ONLY]
"""Marks a setting that only `judge` reads, so that changing it has no slide read again."""


class StageSettings(Table):
    """The `[stage.NAME]` table of the settings file."""

    @classmethod
    def measuring_part(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Of these settings as JSON, the ones that findings and corrections depend on."""
        judged = {name for name, field in cls.model_fields.items() if _JUDGE_ONLY in field.metadata}
        return {name: value for name, value in values.items() if name not in judged}


class Stage:
    """One step of the pipeline. It never touches the database or the disk."""

    name: ClassVar[str]
    version: ClassVar[str] = "1"
    """Change it when results would change, so that `run` does the slides again."""
    needs: tuple[str, ...] = ()
    """Masks, or stages whose findings it reads. They are made first."""
    gives: tuple[str, ...] = ()
    """The masks that `measure` returns, every time."""
    after: ClassVar[tuple[str, ...]] = ()
    """Stages that go first if they run at all."""
    required: bool = True
    """Whether it is a check without which no slide passes."""
    sidecars: tuple[str, ...] = ()
    """Endings of files beside a slide that it reads. A change to one has the slide redone."""
    mask_info: Mapping[str, MaskInfo] = {}
    """By mask: its colour, its meaning, and whether it spoils tissue."""
    measurement_info: Mapping[str, MeasurementInfo] = {}
    """By measurement: its label, unit and meaning. A `*` in a name stands for any text."""

    Settings: ClassVar[type[StageSettings]] = StageSettings
    settings: Any

    def __init__(self, settings: StageSettings | None = None) -> None:
        self.settings = self.Settings() if settings is None else settings

    @property
    def enabled(self) -> bool:
        """False for a stage that has nothing to do until it is configured."""
        return True

    def models(self) -> Sequence[Path]:
        """The model and template files that its results depend on."""
        return ()

    def measure(self, scan: "Scan") -> Findings:
        """Reads the slide. Raises NotApplicable if it cannot work on this scan."""
        raise NotImplementedError

    def judge(self, findings: Findings) -> Iterator[Flag]:
        """Turns findings into flags. It reads no pixels, so stored slides can be judged again."""
        return iter(())

    def correction(self, scan: "Scan", findings: Findings) -> "Correction | None":
        """Rebuilds the stage's change to the pixels from stored findings, if it makes one."""
        return None

    def take_place_of(self, other: "Stage") -> None:
        """Called before any slide, if the settings have this stage replace another."""
        self.required = self.required or other.required
        inherited = {name: info for name, info in other.mask_info.items() if name in self.gives}
        self.mask_info = {**inherited, **self.mask_info}

    @property
    def spoiling_masks(self) -> list[str]:
        return [name for name, info in self.mask_info.items() if info.spoils]

    @property
    def limiting_masks(self) -> list[str]:
        return [name for name, info in self.mask_info.items() if info.limits]

    @classmethod
    def corrects(cls) -> bool:
        return cls.correction is not Stage.correction
