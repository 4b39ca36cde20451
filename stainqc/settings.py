"""Settings: one TOML file, overridden by STAINQC_* variables and then by flags."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.v1.utils import deep_update
from pydantic_settings import BaseSettings, EnvSettingsSource

from stainqc.errors import UsageError

Table = TypeVar("Table", bound=BaseModel)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    mpp: float | None = Field(None, ge=0.1, le=60)
    """Micrometres a pixel, for files that state no plausible scale."""
    stages: tuple[str, ...] | None = None
    """Run only these stages and what they need."""
    stage: dict[str, dict[str, Any]] = {}
    """Each stage's own settings."""
    plugins: Path | None = None
    """A folder in which each `.py` file is a plugin."""
    backend: Literal["auto", "onnxruntime", "tensorrt", "torch"] = "auto"
    """What runs the networks."""
    render: bool = True
    """Whether to write corrected slides."""


def load_settings(file: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None are not set."""
    try:
        from_file = tomllib.loads(file.read_text("utf-8-sig")) if file else {}
    except (OSError, ValueError) as error:
        raise UsageError(f"The settings file {file} cannot be read: {error}") from error
    environment = type("Environment", (Settings, BaseSettings), {})
    from_environment = EnvSettingsSource(
        environment, env_prefix="STAINQC_", env_nested_delimiter="__", case_sensitive=False
    )()
    given = {name: value for name, value in flags.items() if value is not None}
    return validated(Settings, deep_update(from_file, from_environment, given))


def validated(table: type[Table], values: Mapping[str, Any], prefix: str = "") -> Table:
    try:
        return table.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            key = ".".join(str(part) for part in (prefix, *problem["loc"]) if part != "")
            if problem["type"] == "extra_forbidden":
                known = [f"{prefix}.{name}".lstrip(".") for name in table.model_fields]
                problems.append(unknown_name("setting", key, known))
            else:
                problems.append(f"Setting {key}: {problem['msg']}.")
        raise UsageError(" ".join(problems)) from None


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    known = sorted(known)
    if close := difflib.get_close_matches(name.lower(), known, 1):
        return f"There is no {kind} called {name}. Did you mean {close[0]}?"
    return f"There is no {kind} called {name}. There are: {', '.join(known) or 'none'}."
