"""Supervised training of the generator that removes ink, on tissue under generated ink."""

import math
from pathlib import Path

import torch
from torch import Tensor, nn

from stainqc.learn import Learner

from ..examples.batch import examples
from ..examples.real_strokes import RealStrokes
from ..examples.tissue import Material, Tissue
from ..examples.views import View
from ..restorer.loss import loss

# Each with its pixels in a step on a GPU. Small pictures show many pens, and large ones are like
# the windows of a slide.
_VIEWS = (
    (View(192, 1, (4, 80), 0.5, close=True), 1_000_000),
    (View(448, 1, (4, 80), 0.3, close=True), 600_000),
)
_CPU_VIEWS = ((View(128, 1, (4, 80), 0.5, close=True), 130_000),)
# Small batches on a CPU would undo what a finished model has learnt.
_GPU_RATE, _CPU_RATE = 8e-4, 2e-4


class Pairs:
    def __init__(self, material: Material, device: torch.device) -> None:
        self._tissue = Tissue(material.pictures, device)
        self._strokes = RealStrokes(material.strokes, device)
        self._views = _VIEWS if device.type == "cuda" else _CPU_VIEWS
        self._rate = _GPU_RATE if device.type == "cuda" else _CPU_RATE

    def error(self, remover: nn.Module) -> Tensor:
        """On a fresh batch."""
        errors, total = [], sum(pixels for _, pixels in self._views)
        for view, pixels in self._views:
            batch = examples(self._tissue, self._strokes, view, math.ceil(pixels / view.side**2))
            cleaned = (remover(2 * batch.scanned - 1) + 1) / 2
            errors.append(loss(cleaned, batch.clean, batch.weight) * (pixels / total))
        return torch.stack(errors).sum()

    def fit(self, remover: nn.Module, checkpoint: Path, steps: int) -> int:
        """Gives the steps that were taken."""
        learner = Learner(remover, checkpoint, steps, None, self._rate)
        learner.fit(lambda: self.error(remover))
        return learner.training.step
