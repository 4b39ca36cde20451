"""Any ONNX patch classifier, described by its own metadata and by the settings."""

from functools import cached_property

import numpy as np

from stainqc import Model, PictureModel, UsageError, class_name, no_such_class

from .settings import ClassifySettings

_PIXELS_A_BATCH = 32 * 128 * 128


class Classifier:
    """Raises UsageError if the model and the settings do not fit each other."""

    def __init__(self, model: Model, settings: ClassifySettings) -> None:
        self.model, self.settings = model, settings
        self.pictures = PictureModel(model, settings.mean, settings.std, settings.input_type)
        if (side := self.pictures.side(settings.patch_pixels)) is None:
            raise UsageError("the model takes any size: set stage.classify.patch_pixels")
        self.side = side
        self.batch_size = self.pictures.fixed_batch or max(_PIXELS_A_BATCH // side**2, 1)
        self.mpp = settings.mpp or self.pictures.stated_mpp("classify")
        self.corrected = (settings.pixels or model.metadata.get("pixels")) == "corrected"
        self.classes = self._class_names(max(self._as_rows(self.pictures.try_on(side)).shape[1], 2))
        named = [settings.positive, *settings.rescan_above, *settings.review_above]
        self.watched = [class_name(name) for name in named if name] or self.classes[-1:]
        """The positive class, then those that have a limit."""
        if unknown := set(self.watched) - set(self.classes):
            raise UsageError(no_such_class(min(unknown), self.classes))

    @cached_property
    def gives_logits(self) -> bool:
        if self.settings.output == "auto":
            return not PictureModel.are_probabilities(
                self._outputs(PictureModel.extremes(self.side))
            )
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
        if not PictureModel.are_probabilities(outputs):
            raise UsageError('the model gave values outside 0..1: set its output to "logits"')
        return outputs.clip(0, 1)

    def _outputs(self, patches: np.ndarray) -> np.ndarray:
        starts = range(0, len(patches), self.batch_size)
        batches = (patches[start : start + self.batch_size] for start in starts)
        return np.vstack([self._as_rows(self.pictures.run(batch)) for batch in batches])

    @staticmethod
    def _as_rows(outputs: np.ndarray) -> np.ndarray:
        if sum(side > 1 for side in outputs.shape[1:]) > 1:
            raise UsageError(
                f"a patch classifier gives one row a patch, but {len(outputs)} patches "
                f"gave an array of {outputs.shape}"
            )
        if outputs.dtype.kind != "f":
            raise UsageError(f"the model's first output must be scores, not {outputs.dtype} labels")
        return outputs.reshape(len(outputs), -1).astype(np.float32)

    def _class_names(self, count: int) -> list[str]:
        given = self.settings.classes or self.pictures.stated_classes
        names = [class_name(name) for name in given or map("class_{}".format, range(count))]
        if len(set(names) - {""}) != count or len(names) != count:
            raise UsageError(
                f"the model has {count} classes: set stage.classify.classes to {count} different "
                f"names, not {', '.join(given)}"
            )
        return names
