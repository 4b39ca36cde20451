"""What all tables of the settings have in common."""

import ast
import inspect
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import BaseModel, ConfigDict, Field, field_validator

# It becomes a folder's name and a metric's label.
SourceName = Annotated[str, Field(pattern=r"^\w[\w .-]{0,79}$")]
Mpp = Annotated[float, Field(ge=0.1, le=60)]


class Table(BaseModel):
    """A table of the settings file."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def descriptions(cls) -> dict[str, str]:
        """By key, from the docstrings. Pydantic would parse every table's source at every start."""
        found = {}
        for table in reversed(cls.__mro__[: cls.__mro__.index(Table)]):
            with suppress(OSError, TypeError):  # it has no source
                source = ast.parse(textwrap.dedent(inspect.getsource(table)))
                for pair in pairwise(cast(ast.ClassDef, source.body[0]).body):
                    match pair:
                        case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                            found[key] = " ".join(text.split())
        fields = cls.model_fields.items()
        return {key: field.description or found.get(key, "") for key, field in fields}

    @field_validator("*")
    @classmethod
    def _absolute(cls, value: object) -> object:
        # A job may run later, or on another machine.
        return value.expanduser().absolute() if isinstance(value, Path) else value


def split_words(value: object) -> object:
    return value.lower().replace(",", " ").split() if isinstance(value, str) else value


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = dict(base)
    for key, value in over.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        both[key] = merged(base[key], value) if nested else value
    return both
