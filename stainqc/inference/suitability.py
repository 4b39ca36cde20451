"""Refuses a model that a setting names wrongly, before any slide is touched."""

from collections.abc import Sequence
from pathlib import Path

from stainqc.errors import UsageError

from .backends import open_on_cpu
from .model import Model

Shape = Sequence[int | None]


def check_model(path: Path | None, like: Path | None = None, **metadata: str) -> None:
    """Raises UsageError unless `path` is None, or an ONNX model that can take the place of `like`.

    Each keyword is a key of the model's metadata, and a value that it must have or list.
    """
    if path is None:
        return
    model = open_on_cpu(path)
    refusal = f"{path} cannot take the place of {like.name}" if like else f"{path} cannot be used"
    if like and not _takes(model, wanted := list(open_on_cpu(like).inputs.values())):
        own = list(model.inputs.values())
        raise UsageError(f"{refusal}: it takes {_spelt(own)}, not {_spelt(wanted)}.")
    for key, value in metadata.items():
        if value not in (stated := model.metadata.get(key, "")).split(","):
            raise UsageError(
                f"{refusal}: its metadata has {stated or 'nothing'} for `{key}`, not {value}. "
                "Choose a model that `stainqc train` made for this setting."
            )


def _takes(model: Model, shapes: Sequence[Shape]) -> bool:
    return len(model.inputs) == len(shapes) and all(
        len(own) == len(wanted)
        and all(side in (None, given) for side, given in zip(own[1:], wanted[1:], strict=True))
        for own, wanted in zip(model.inputs.values(), shapes, strict=True)
    )


def _spelt(shapes: Sequence[Shape]) -> str:
    return " and ".join(" × ".join(str(side or "any") for side in shape) for shape in shapes)
