"""The stages as the settings have them: running, turned off, or replaced by another."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from stainqc.errors import PluginError, UsageError, unknown_name
from stainqc.settings import Table, validated

from .findings import TISSUE, USABLE
from .opening import is_built_in
from .stage import Stage
from .usable import Usable


class Switches(Table):
    """What any `[stage.NAME]` table may hold, unless the stage has a setting of that name."""

    enabled: bool = True
    """False turns the stage off. Slides can then pass without it, and each report says so."""
    replaced_by: str | None = Field(None, min_length=1)
    """The name of a stage that runs in this one's place, and gives its masks."""


@dataclass(frozen=True)
class StageSet:
    running: Mapping[str, Stage]
    off: Mapping[str, Stage]
    """Those that would run if the settings had not turned them off or replaced them."""
    replacements: Mapping[str, str]
    """By the name of the stage that is replaced."""
    clashes: Mapping[str, str]
    """Why a stage cannot run beside the others, by its name. It counts as not loaded."""

    @classmethod
    def of(
        cls, kinds: Mapping[str, type[Stage]], tables: Mapping[str, Mapping[str, Any]]
    ) -> "StageSet":
        running: dict[str, Stage] = {}
        off, replacements = {}, {}
        for name, kind in kinds.items():
            stage, switches = _set_up(kind, tables.get(name, {}))
            if switches.replaced_by:
                off[name], replacements[name] = stage, switches.replaced_by
            elif stage.enabled:
                (running if switches.enabled else off)[name] = stage
            elif switches.enabled and switches.model_fields_set:
                raise UsageError(_not_set_up(name))
        for name, other in replacements.items():
            if other not in kinds:
                raise UsageError(unknown_name("stage", other, kinds))
            if other not in running:
                raise UsageError(f"The {other} stage is off, so it cannot replace {name}.")
            running[other].take_place_of(off[name])
        clashes = dict(_clashes(running))
        for name, clash in clashes.items():
            if name in replacements.values():
                raise UsageError(f"The {name} stage cannot run: {clash}.")
            del running[name]
        if USABLE not in _givers(running) and any(USABLE in stage.gives for stage in off.values()):
            running[Usable.name] = Usable()
        return cls(running, off, replacements, clashes)

    def named(self, name: str) -> str:
        """The stage that runs when this one is asked for."""
        name = self.replacements.get(name, name)
        if name in self.off:
            raise UsageError(f"The {name} stage is turned off in the settings.")
        if name in self.clashes:
            raise PluginError(f"The {name} stage cannot run: {self.clashes[name]}.")
        if name not in self.running:
            raise UsageError(_not_set_up(name))
        return name

    def provider(self, stage: Stage, need: str) -> str | None:
        """The stage that meets a need, or None for a mask that is taken to be empty."""
        givers = _givers(self.running)
        if need in self.running or need in givers:
            return need if need in self.running else givers[need]
        owner = need if need in self.off else _givers(self.off).get(need)
        if owner is None:
            raise PluginError(f"The {stage.name} stage needs {need}, which no stage gives.")
        is_mask, other = need in self.off[owner].gives, self.replacements.get(owner)
        if other and not is_mask:
            return other
        if other:
            remedy = f"{other} does not give it. Have it do so, or turn {stage.name} off"
        elif need == TISSUE:
            remedy = f"{owner} is off. Put another stage in its place, with `replaced_by`"
        elif not is_mask:
            remedy = f"that is off. Turn {stage.name} off too"
        else:
            return None
        raise UsageError(f"The {stage.name} stage needs {need}, but {remedy}.")


def _set_up(kind: type[Stage], table: Mapping[str, Any]) -> tuple[Stage, Switches]:
    own, prefix = kind.Settings.model_fields, f"stage.{kind.name}"
    switches = Switches.model_fields.keys() - own.keys()
    # A misspelt switch is taken for one, so that the error suggests it.
    takes_any = kind.Settings.model_config.get("extra") != "forbid"
    general = {
        key: value
        for key, value in table.items()
        if switches
        & {*([key] if takes_any else difflib.get_close_matches(key, [*own, *switches], 1))}
    }
    rest = {key: value for key, value in table.items() if key not in general}
    return kind(validated(kind.Settings, rest, prefix)), validated(Switches, general, prefix)


def _givers(stages: Mapping[str, Stage]) -> dict[str, str]:
    """By mask."""
    return {mask: name for name, stage in stages.items() for mask in stage.gives}


def _clashes(stages: Mapping[str, Stage]) -> Iterator[tuple[str, str]]:
    """Of two stages that give one mask, a built-in one keeps it, or else the first."""
    givers: dict[str, str] = {}
    for name in sorted(stages, key=lambda name: not is_built_in(stages[name].__module__)):
        if taken := givers.keys() & stages[name].gives:
            other = givers[mask := min(taken)]
            remedy = f'rename it, or set replaced_by = "{name}" under [stage.{other}]'
            yield name, f"the {other} stage already gives the mask {mask}: {remedy}"
        else:
            givers |= dict.fromkeys(stages[name].gives, name)


def _not_set_up(name: str) -> str:
    return f"The {name} stage is off until [stage.{name}] is set up."
