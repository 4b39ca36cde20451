"""Which stages run, with which settings, in which order."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from stainqc.digest import file_digest
from stainqc.errors import UsageError, unknown_name
from stainqc.settings import IdentitySettings, Settings

from .ordering import ordered
from .plugins import load_plugins
from .stage import Stage
from .stage_set import StageSet


@dataclass(frozen=True)
class Plan:
    stages: tuple[Stage, ...]
    left_out: tuple[str, ...]
    """Required checks that this plan does not run."""
    load_errors: Mapping[str, str]
    mpp: float | None
    local_code: tuple[str, ...]
    """Digests of the plugins folder's files, which people edit without raising a version."""
    identity: IdentitySettings
    off: Mapping[str, Stage]
    """The stages that the settings turn off or replace."""
    replacements: Mapping[str, str]
    """By the name of the stage that is replaced."""

    @classmethod
    def of(cls, settings: Settings) -> "Plan":
        """Raises UsageError for an unknown stage or setting, before any slide is touched."""
        plugins = load_plugins(settings.plugins)
        for name in (*settings.stage, *(settings.stages or ())):
            if name not in plugins.stages:
                broken = "".join(
                    f" The plugin {plugin} did not load: {error}"
                    for plugin, error in plugins.errors.items()
                )
                raise UsageError(unknown_name("stage", name, plugins.stages) + broken)
        stage_set = StageSet.of(plugins.stages, settings.stage)
        wanted = map(stage_set.named, settings.stages) if settings.stages else stage_set.running
        errors = {**plugins.errors, **stage_set.clashes}
        chosen = ordered(stage_set, wanted, lenient=bool(errors))
        left_out = [
            name
            for name, stage in stage_set.running.items()
            if stage.required and stage not in chosen
        ]
        code = tuple(file_digest(path) for path in plugins.files)
        return cls(
            chosen,
            tuple(left_out),
            errors,
            settings.mpp,
            code,
            settings.identity,
            stage_set.off,
            stage_set.replacements,
        )

    @classmethod
    def by_inbox(cls, settings: Settings) -> "dict[str | None, Plan]":
        """None stands for the slides of no inbox that the settings name."""
        return {name: cls.of(settings.for_source(name)) for name in (None, *settings.inbox)}

    @property
    def names(self) -> set[str]:
        return {stage.name for stage in self.stages}

    def check_models(self) -> None:
        """Raises UsageError for a model that cannot be run, which would fail on every slide."""
        from stainqc.inference.suitability import check_model  # slow to import

        for stage in self.stages:
            models_of(stage)
            for path in stage.models():
                if path.suffix == ".onnx" and not _is_shipped(path):
                    check_model(path)

    @property
    def sidecars(self) -> tuple[str, ...]:
        return tuple(ending for stage in self.stages for ending in stage.sidecars)


def models_of(stage: Stage) -> str | None:
    """The stage's model files, each as `name@digest`."""
    try:
        names = [f"{path.name}@{file_digest(path)}" for path in stage.models()]
    except OSError as error:
        raise UsageError(
            f"The {stage.name} stage cannot read {error.filename}: {error.strerror}."
        ) from error
    return ", ".join(names) or None


def _is_shipped(path: Path) -> bool:
    """Loading these would slow every start, and `doctor` runs them."""
    packages = resources.files("stainqc"), resources.files("stainqc_plugins")
    return any(path.is_relative_to(str(package)) for package in packages)
