"""What a plugin implements: a stage and its settings."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeVar

from stainqc.settings import Table

from .declarations import MaskInfo, MeasurementInfo
from .findings import Findings, Flag

if TYPE_CHECKING:
    from .correction import Correction
    from .scan import Scan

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
    """One step of the pipeline. It writes nothing: the host stores what it returns."""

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
