"""Trains the restorer on clean pictures, over which it lays ink of its own."""

import itertools
import math
from dataclasses import replace
from pathlib import Path

import torch

from stainqc import UsageError
from stainqc.learn import Learner, best_device, export_onnx

from ...layout import KIND
from ..examples.batch import examples
from ..examples.real_strokes import RealStrokes
from ..examples.tissue import Material, Tissue
from ..examples.views import VIEWS, View
from ..stored import stored_weights
from .loss import loss, restored
from .network import Restorer

# The small steps of a CPU would undo what a finished model has learnt, so it is tuned more slowly.
_RATE, _CPU_TUNING_RATE = 1.2e-3, 3.2e-4
# The network's pixels in a batch of one view, and the views in a CPU's step.
_VIEW_PIXELS, _CPU_VIEWS = 110_000, 3


def fit(
    material: Material,
    model: Path,
    steps: int,
    minutes: float | None = None,
    start_from: Path | None = None,
    seed: int = 0,
) -> None:
    """Writes `model`, and a checkpoint beside it from which a second call carries on."""
    torch.manual_seed(seed)
    network = Restorer() if start_from is None else _loaded(start_from)
    on_gpu = best_device().type == "cuda"
    rate = _RATE if on_gpu or start_from is None else _CPU_TUNING_RATE
    learner = Learner(network, model.with_suffix(".checkpoint"), steps, minutes, rate)
    tissue = Tissue(material.pictures, learner.device)
    strokes = RealStrokes(material.strokes, learner.device)
    # A GPU replays one recorded step, which must therefore hold every view.
    views = itertools.cycle(VIEWS if on_gpu else map(_smaller, VIEWS))
    views_a_step = len(VIEWS) if on_gpu else _CPU_VIEWS

    def error(view: View) -> torch.Tensor:
        batch = examples(tissue, strokes, view, math.ceil(_VIEW_PIXELS / view.side**2))
        field = network(batch.picture, batch.stain, batch.hints)
        return loss(restored(field, batch), batch.clean, batch.weight)

    learner.fit(lambda: torch.stack([error(next(views)) for _ in range(views_a_step)]).mean())
    batch = examples(tissue, strokes, VIEWS[1], 1)
    inputs = {"picture": batch.picture, "stain": batch.stain, "hints": batch.hints}
    export_onnx(network, model, inputs, ["field"], half_weights=True, metadata={"kind": KIND})


def _smaller(view: View) -> View:
    """So that a step on a CPU still sees several pens."""
    return replace(view, side=192 if view.side > 192 and not view.close else 128)


def _loaded(model: Path) -> Restorer:
    network = Restorer()
    try:
        stored = stored_weights(model)
        network.load_state_dict({name: stored[name] for name in network.state_dict()})
    except Exception as error:
        raise UsageError(f"{model} is not a model made by `stainqc train restorer`.") from error
    return network
