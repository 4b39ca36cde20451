"""A lab's own ONNX model of pictures, whatever layout and scaling it was exported with."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from stainqc.errors import BackendError, UsageError

from .model import Model

# Half precision may leave a probability this far outside 0..1.
_ROUNDING = 0.01


class PictureModel:
    """Raises UsageError for a model that does not take one batch of colour pictures."""

    def __init__(
        self, model: Model, mean: Sequence[float], std: Sequence[float], input_type: str
    ) -> None:
        shapes = list(model.inputs.values())
        if len(shapes) != 1 or len(shapes[0]) != 4 or 3 not in (shapes[0][1], shapes[0][3]):
            raise UsageError(
                f"the model must take one input of N × 3 × H × W or N × H × W × 3, not {shapes}"
            )
        self.model, self._input_type = model, input_type
        self._mean, self._std = np.array([mean, std], np.float32)
        self.fixed_batch, *axes = shapes[0]
        self.channels_first = axes[0] == 3
        self._sides = axes[1:] if self.channels_first else axes[:2]

    def side(self, chosen: int | None) -> int | None:
        """Of the squares that it is given. None if it takes any size, and none is chosen."""
        stated = {side for side in (*self._sides, chosen) if side}
        if len(stated) > 1:
            raise UsageError(f"patches are squares of one size, not {sorted(stated)} pixels a side")
        return next(iter(stated), None)

    def stated_mpp(self, stage: str) -> float:
        with suppress(ValueError):
            if 0 < (mpp := float(self.model.metadata.get("mpp", ""))) < math.inf:
                return mpp
        raise UsageError(f"the model does not state its scale as a number: set stage.{stage}.mpp")

    @property
    def stated_classes(self) -> list[str]:
        """From JSON, or from names with commas between them, as in a list that Python printed."""
        text = self.model.metadata.get("classes", "")
        with suppress(ValueError):
            if text.startswith("["):
                return [str(name) for name in json.loads(text)]
        return text.split(",") if text else []

    def run(self, pictures: np.ndarray) -> np.ndarray:
        """The first output for N × H × W × 3 in 8 bits. N may be less than a fixed batch."""
        count = len(pictures)
        if self.fixed_batch:
            pictures = pictures[np.arange(self.fixed_batch) % count]
        shape = (3, 1, 1) if self.channels_first else (3,)
        batch = pictures.transpose(0, 3, 1, 2) if self.channels_first else pictures
        if self._input_type != "uint8":
            batch = np.ascontiguousarray(batch) / np.float32(255)
            batch -= self._mean.reshape(shape)
            batch /= self._std.reshape(shape)
        output = self.model.run(np.ascontiguousarray(batch, self._input_type))[0]
        if output.shape[:1] != (len(pictures),):
            raise UsageError(f"{len(pictures)} patches gave an array of {output.shape}")
        return output[:count]

    def try_on(self, side: int) -> np.ndarray:
        """Its output for one picture, or the reason why it has none."""
        try:
            return self.run(self.extremes(side)[:1])
        except (UsageError, BackendError, MemoryError):
            raise
        except Exception as error:  # each back end has its own errors, with no common root
            raise UsageError(
                f"the model does not run on a patch of {side} pixels a side with the "
                f"input_type {self._input_type}: {error}"
            ) from error

    @staticmethod
    def extremes(side: int) -> np.ndarray:
        """Pictures on which logits leave 0..1: noise, then black, white and the pure colours."""
        colours = 255 * np.array(list(np.ndindex(2, 2, 2)), np.uint8)
        noise = np.random.default_rng(0).integers(0, 256, (1, side, side, 3), np.uint8)
        return np.vstack([noise, np.broadcast_to(colours[:, None, None], (8, side, side, 3))])

    @staticmethod
    def are_probabilities(outputs: np.ndarray) -> bool:
        return bool(outputs.min() >= -_ROUNDING and outputs.max() <= 1 + _ROUNDING)


def class_name(label: str) -> str:
    """The label as it stands in the names of measurements and columns."""
    spelt = label.casefold().replace("+", " plus ")
    return re.sub(r"\W+", "_", spelt).strip("_")


def no_such_class(name: str, classes: Sequence[str]) -> str:
    return f"the model has no class called {name}, only {', '.join(classes)}"
