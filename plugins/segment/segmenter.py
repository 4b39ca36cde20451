"""Any ONNX segmentation model, described by its own metadata and by the settings."""

import functools
import unicodedata
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from stainqc import Model, PictureModel, UsageError, class_name, no_such_class, open_model

from .settings import SegmentSettings

BACKGROUND = "background"
_USUAL_SIDE = 512
# Tiles that start a multiple of this apart are pooled alike by the usual networks.
_STRIDE = 32
_MOST_CLASSES = 64
_LONGEST_NAME = 40


class Segmenter:
    """Raises UsageError if the model and the settings do not fit each other."""

    def __init__(self, settings: SegmentSettings, stage: str) -> None:
        assert settings.model
        self._settings = settings
        # This may be the daemon's own process, which must not start CUDA.
        model = open_model(settings.model, "onnxruntime")
        self._input_type = next(map(str, getattr(model, "input_types", ())), "float32")
        pictures = self.wrapped(model)
        self.side = pictures.side(settings.tile_pixels) or _USUAL_SIDE
        self.overlap = _overlap(self.side, settings.overlap_pixels)
        self.mpp = settings.mpp or pictures.stated_mpp(stage)
        tried: tuple[Any, ...] = model, settings.mean, settings.std, self._input_type, self.side
        shape, kind = _output_of(*tried)
        self._gives_labels = kind in "iub"
        self._channel_axis, channels = _channels(shape, self.side)
        labels = settings.classes or pictures.stated_classes
        self.classes = _class_names(labels, channels, self._gives_labels, stage)
        if channels == 1 and not self._gives_labels and settings.output == "auto":
            self._gives_logits = _gives_logits(*tried)
        else:
            self._gives_logits = settings.output == "logits"
        usual = [name for name in self.classes if name in (BACKGROUND, "glass")]
        self.background = self.known(usual if settings.background is None else settings.background)
        self.faults = self.known(settings.faults)
        watched = self.known([*settings.review_above, *settings.rescan_above, *settings.colours])
        if both := {*self.faults, *watched} & {*self.background}:
            raise UsageError(f"{min(both)} is background, so it can be no fault and have no limit")

    def known(self, labels: Iterable[str]) -> list[str]:
        names = [name_of(label) for label in labels]
        if unknown := set(names) - set(self.classes):
            raise UsageError(no_such_class(min(unknown), self.classes))
        return names

    def wrapped(self, model: Model) -> PictureModel:
        return PictureModel(model, self._settings.mean, self._settings.std, self._input_type)

    def scores(self, output: np.ndarray) -> np.ndarray:
        """Classes × side × side from one tile's output. A pixel's class has the highest score."""
        planes = output[None] if self._channel_axis is None else output
        planes = np.moveaxis(planes, self._channel_axis or 0, 0)
        if self._gives_labels:
            if not 0 <= planes.min() <= planes.max() < len(self.classes):
                raise UsageError(f"the model gave a label that is none of its {self.classes}")
            planes = planes == np.arange(len(self.classes))[:, None, None]
        elif not np.isfinite(planes).all():
            raise UsageError("the model gave a value that is not a number")
        elif len(planes) == 1:
            if not self._gives_logits and not PictureModel.are_probabilities(planes):
                raise UsageError('the model gave values outside 0..1: set its output to "logits"')
            planes = np.vstack([np.full_like(planes, 0 if self._gives_logits else 0.5), planes])
        planes = np.ascontiguousarray(planes, np.float32)
        if planes.shape[1] == self.side:
            return planes
        return np.stack([cv2.resize(plane, (self.side, self.side)) for plane in planes])


def name_of(label: str) -> str:
    """In ASCII, since it names a file."""
    plain = unicodedata.normalize("NFKD", class_name(label)).encode("ascii", "ignore").decode()
    return plain[:_LONGEST_NAME].strip("_")


def _overlap(side: int, chosen: int | None) -> int:
    if chosen is None:
        return side // 4 // _STRIDE * _STRIDE or side // 16 * 4
    if chosen > side // 2:
        raise UsageError(f"tiles of {side} pixels can overlap by {side // 2} at most, not {chosen}")
    return chosen


_Triple = tuple[float, float, float]


# A worker sets its stages up for each slide, and a large model takes seconds a tile.
@functools.lru_cache(8)
def _output_of(
    model: Model, mean: _Triple, std: _Triple, input_type: str, side: int
) -> tuple[tuple[int, ...], str]:
    output = PictureModel(model, mean, std, input_type).try_on(side)
    return output.shape[1:], output.dtype.kind


@functools.lru_cache(8)
def _gives_logits(model: Model, mean: _Triple, std: _Triple, input_type: str, side: int) -> bool:
    pictures = PictureModel(model, mean, std, input_type)
    outputs = (pictures.run(picture[None]) for picture in pictures.extremes(side))
    return not all(map(pictures.are_probabilities, outputs))


def _channels(shape: tuple[int, ...], side: int) -> tuple[int | None, int]:
    """The axis of one tile's output that has the classes, if one does, and its length."""
    axis = None if len(shape) != 3 else 0 if shape[1] == shape[2] else 2
    sides = [length for index, length in enumerate(shape) if index != axis]
    if len(sides) != 2 or not 1 < sides[0] == sides[1] or side % sides[0]:
        spelt = " × ".join(map(str, ("N", *shape)))
        raise UsageError(
            f"a segmentation model gives a map of its tile, or of a whole fraction of that size, "
            f"but a tile of {side} pixels gave {spelt}. A patch classifier goes in [stage.classify]"
        )
    return axis, 1 if axis is None else shape[axis]


def _class_names(labels: Iterable[str], channels: int, are_labels: bool, stage: str) -> list[str]:
    names = [name_of(label) for label in labels]
    if are_labels and channels > 1:
        raise UsageError(f"the model gives {channels} maps of whole numbers, not scores or labels")
    if channels == 1 and len(names) == 1:
        names.insert(0, BACKGROUND)
    count = max(len(names) if are_labels else channels, 2)
    if count > _MOST_CLASSES:
        raise UsageError(f"the model has {count} classes, and the limit is {_MOST_CLASSES}")
    if len(set(names) - {""}) != count or len(names) != count:
        raise UsageError(
            f"the model has {count} classes: set stage.{stage}.classes to {count} different "
            f"names in Latin letters, not {', '.join(names) or 'none'}"
        )
    return names
