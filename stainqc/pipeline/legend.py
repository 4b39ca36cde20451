"""The colours, names and units by which results are shown, the same everywhere."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from .declarations import MaskInfo, MeasurementInfo, guessed_info, mask_info, measurement_info
from .plugins import plugins_in_use
from .report import Report


@dataclass(frozen=True)
class Legend:
    """It answers for any name, since results may come from a stage that is no longer there."""

    masks: Mapping[str, MaskInfo]
    measurements: Mapping[str, Mapping[str, MeasurementInfo]]
    """By stage."""

    @classmethod
    def of(cls, plugins_folder: Path | None = None) -> "Legend":
        """What the installed stages declare, whether or not they run."""
        stages = plugins_in_use(plugins_folder).stages
        return cls(
            {name: info for stage in stages.values() for name, info in stage.mask_info.items()},
            {name: stage.measurement_info for name, stage in stages.items()},
        )

    def for_report(self, report: Report) -> "Legend":
        """With the masks as they were declared for this slide, which settings can affect."""
        own = {name: info for one in report.stages.values() for name, info in one.masks.items()}
        return replace(self, masks={**self.masks, **own})

    def mask(self, name: str) -> MaskInfo:
        return mask_info(self.masks, name)

    def measurement(self, key: str) -> MeasurementInfo:
        """`key` is `stage.name`."""
        stage, _, name = key.partition(".")
        return measurement_info(self.measurements.get(stage, {}), name) or guessed_info(key)
