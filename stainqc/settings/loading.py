"""Reads the file, the variables and the flags, and words each mistake in them."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from stainqc.errors import UsageError, unknown_name

from .deliver import DeliverSettings
from .general import Settings
from .identity import IdentitySettings
from .inbox import InboxSettings
from .notify import NotifySettings
from .table import Table, merged

_PREFIX = "STAINQC_"
_NESTED: dict[str, type[Table]] = {
    "deliver": DeliverSettings,
    "identity": IdentitySettings,
    "inbox": InboxSettings,
    "notify": NotifySettings,
}
_TableType = TypeVar("_TableType", bound=Table)


def load_settings(file: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None are not set."""
    try:
        from_file = tomllib.loads(Path(file).read_text("utf-8-sig")) if file else {}
    except (OSError, ValueError) as error:
        raise UsageError(f"The settings file {file} cannot be read: {error}") from error
    given = {name: value for name, value in flags.items() if value is not None}
    overrides = merged(_from_environment(), given)
    values = merged(from_file, overrides)
    # What is in the file yields to variables and flags, an inbox's own table included.
    if isinstance(inboxes := values.get("inbox"), dict):
        general = {key: overrides[key] for key in ("mpp", "stage") if key in overrides}
        values = merged(merged(values, {"inbox": dict.fromkeys(inboxes, general)}), overrides)
    return validated(Settings, values)


def validated(table: type[_TableType], values: Mapping[str, Any], prefix: str = "") -> _TableType:
    try:
        return table.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            *parents, name = [*filter(None, [prefix]), *map(str, problem["loc"])] or ["settings"]
            place = "".join(f"{parent}." for parent in parents)
            if name == "stages" and isinstance(problem["input"], dict):
                meant = next(iter(problem["input"]), "NAME")
                problems.append(f"`stages` is a list. A stage's own table is [stage.{meant}].")
            elif problem["type"] != "extra_forbidden":
                cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
                problems.append(f"Setting {place}{name}: {cause}.")
            elif not parents and isinstance(problem["input"], dict) and _no_near_table(name):
                problems.append(f"There is no table [{name}]. A stage's is [stage.{name}].")
            else:
                owner = _NESTED.get(parents[0] if parents else "", table)
                owner = IdentitySettings if parents[-1:] == ["identity"] else owner
                problems.append(unknown_name("setting", name, owner.model_fields, place))
        raise UsageError(" ".join(problems)) from None


def _no_near_table(name: str) -> bool:
    return not difflib.get_close_matches(name.lower(), ["stage", *_NESTED], cutoff=0.8)


def _from_environment() -> dict[str, Any]:
    names = {
        variable.upper().removeprefix(_PREFIX).partition("__")[0].lower()
        for variable in os.environ
        if variable.upper().startswith(_PREFIX)
    }
    if not names:
        return {}
    for name in names - set(Settings.model_fields):
        # Other programs' variables may share the prefix, so only a near miss is an error.
        if close := difflib.get_close_matches(name, Settings.model_fields, 1, cutoff=0.75):
            raise UsageError(
                f"There is no setting {_PREFIX}{name.upper()}. "
                f"Did you mean {_PREFIX}{close[0].upper()}?"
            )
    from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError  # slow to import

    fields = type("Environment", (BaseSettings, Settings), {})
    try:
        return EnvSettingsSource(
            fields, env_prefix=_PREFIX, env_nested_delimiter="__", env_ignore_empty=True
        )()
    except SettingsError as error:
        raise UsageError(f"A {_PREFIX}* variable is not valid JSON: {error}.") from error
