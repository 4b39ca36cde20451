"""Any ONNX patch classifier, described by its own metadata and by the settings."""

import json
import math
import re
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from stainqc import BackendError, Model, UsageError

if TYPE_CHECKING:
    from .settings import ClassifySettings

# Half precision may leave a probability this far outside 0..1.
_ROUNDING = 0.01
_PIXELS_A_BATCH = 32 * 128 * 128


class Classifier:
    """Raises UsageError if the model and the settings do not fit each other."""

    def __init__(self, model: Model, settings: "ClassifySettings") -> None:
        self.model, self.settings = model, settings
        shape = _input_shape(model)
        self.channels_first = shape[1] == 3
        self.side = _side(shape[2:] if self.channels_first else shape[1:3], settings)
        self.fixed_batch = shape[0]
        self.batch_size = self.fixed_batch or max(_PIXELS_A_BATCH // self.side**2, 1)
        self.mpp = settings.mpp or _stated_mpp(model)
        self.corrected = (settings.pixels or model.metadata.get("pixels")) == "corrected"
        self.classes = self._class_names(max(self._output_count(), 2))
        named = [settings.positive, *settings.rescan_above, *settings.review_above]
        self.watched = [class_name(name) for name in named if name] or self.classes[-1:]
        """The positive class, then those that have a limit."""
        if unknown := set(self.watched) - set(self.classes):
            raise UsageError(no_such_class(min(unknown), self.classes))

    @cached_property
    def gives_logits(self) -> bool:
        if self.settings.output == "auto":
            return not _within_one(self._outputs(_test_pictures(self.side)))
        return self.settings.output == "logits"

    def probabilities(self, patches: np.ndarray) -> np.ndarray:
        """From N × side × side × 3 in 8 bits to N × classes."""
        outputs = self._outputs(patches)
        if not np.isfinite(outputs).all():
            raise UsageError("the model gave a value that is not a number")
        if outputs.shape[1] == 1:
            negative = np.zeros_like(outputs) if self.gives_logits else 1 - outputs
            outputs = np.hstack([negative, outputs])
        if self.gives_logits:
            odds = np.exp(outputs - outputs.max(axis=1, keepdims=True))
            return odds / odds.sum(axis=1, keepdims=True)
        if not _within_one(outputs):
            raise UsageError('the model gave values outside 0..1: set its output to "logits"')
        return outputs.clip(0, 1)

    def _output_count(self) -> int:
        try:
            return self._run(_test_pictures(self.side)[:1]).shape[1]
        except (UsageError, BackendError, MemoryError):
            raise
        except Exception as error:  # each back end has its own errors, with no common root
            raise UsageError(
                f"the model does not run on a patch of {self.side} pixels a side with the "
                f"input_type {self.settings.input_type} ({error})"
            ) from error

    def _outputs(self, patches: np.ndarray) -> np.ndarray:
        starts = range(0, len(patches), self.batch_size)
        return np.vstack([self._run(patches[start : start + self.batch_size]) for start in starts])

    def _run(self, patches: np.ndarray) -> np.ndarray:
        settings, count = self.settings, len(patches)
        if self.fixed_batch:
            patches = patches[np.arange(self.fixed_batch) % count]
        if settings.input_type != "uint8":
            mean, std = np.array([settings.mean, settings.std], np.float32)
            patches = (patches / np.float32(255) - mean) / std
        if self.channels_first:
            patches = patches.transpose(0, 3, 1, 2)
        outputs = self.model.run(np.ascontiguousarray(patches, settings.input_type))[0]
        if outputs.shape[:1] != (len(patches),) or sum(side > 1 for side in outputs.shape[1:]) > 1:
            raise UsageError(
                f"a patch classifier gives one row a patch, but {len(patches)} patches "
                f"gave an array of {outputs.shape}"
            )
        if outputs.dtype.kind != "f":
            raise UsageError(f"the model's first output must be scores, not {outputs.dtype} labels")
        return outputs.reshape(len(patches), -1)[:count].astype(np.float32)

    def _class_names(self, count: int) -> list[str]:
        given = self.settings.classes or _listed(self.model.metadata.get("classes", ""))
        names = [class_name(name) for name in given or map("class_{}".format, range(count))]
        if len(set(names) - {""}) != count or len(names) != count:
            raise UsageError(
                f"the model has {count} classes: set stage.classify.classes to {count} different "
                f"names, not {', '.join(given)}"
            )
        return names


def class_name(label: str) -> str:
    """The label as it stands in the names of measurements and columns."""
    spelt = label.casefold().replace("+", " plus ")
    return re.sub(r"\W+", "_", spelt).strip("_")


def no_such_class(name: str, classes: list[str]) -> str:
    return f"the model has no class called {name}, only {', '.join(classes)}"


def _listed(text: str) -> list[str]:
    """From JSON, or from names with commas between them, as in a list that Python printed."""
    with suppress(ValueError):
        if text.startswith("["):
            return [str(name) for name in json.loads(text)]
    return text.split(",") if text else []


def _stated_mpp(model: Model) -> float:
    with suppress(ValueError):
        if 0 < (mpp := float(model.metadata.get("mpp", ""))) < math.inf:
            return mpp
    raise UsageError("the model does not state its scale as a number: set stage.classify.mpp")


def _input_shape(model: Model) -> tuple[int | None, ...]:
    shapes = list(model.inputs.values())
    if len(shapes) != 1 or len(shapes[0]) != 4 or 3 not in (shapes[0][1], shapes[0][3]):
        raise UsageError(
            f"a patch classifier takes one input of N × 3 × H × W or N × H × W × 3, not {shapes}"
        )
    return shapes[0]


def _side(sides: tuple[int | None, ...], settings: "ClassifySettings") -> int:
    stated = {side for side in (*sides, settings.patch_pixels) if side}
    if not stated:
        raise UsageError("the model takes any size: set stage.classify.patch_pixels")
    if len(stated) > 1:
        raise UsageError(f"patches are squares of one size, not {sorted(stated)} pixels a side")
    return stated.pop()


def _test_pictures(side: int) -> np.ndarray:
    """Extremes, on which logits leave 0..1: noise, then black, white and the pure colours."""
    colours = 255 * np.array(list(np.ndindex(2, 2, 2)), np.uint8)
    noise = np.random.default_rng(0).integers(0, 256, (1, side, side, 3), np.uint8)
    return np.vstack([noise, np.broadcast_to(colours[:, None, None], (8, side, side, 3))])


def _within_one(outputs: np.ndarray) -> bool:
    return bool(outputs.min() >= -_ROUNDING and outputs.max() <= 1 + _ROUNDING)
