"""Trains the restorer on clean pictures, over which it lays ink of its own."""

import functools
import math
from dataclasses import replace
from pathlib import Path

import torch

from stainqc import UsageError
from stainqc.learn import Muon, Training, best_device, export_onnx, recorded

from ...layout import KIND
from ..examples.batch import examples
from ..examples.real_strokes import RealStrokes
from ..examples.tissue import Material, Tissue
from ..examples.views import VIEWS, View
from ..stored import stored_weights
from .loss import loss, restored
from .network import Restorer

_LEARNING_RATE = 1.2e-3
_WARM_UP_STEPS = 100
# The network's pixels in a step.
_GPU_PIXELS, _CPU_PIXELS = 1_600_000, 130_000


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
    # The tails of the Gaussians are so small that a CPU would slow to a crawl on them.
    torch.set_flush_denormal(True)
    device = best_device()
    on_gpu = device.type == "cuda"
    network = (Restorer() if start_from is None else _loaded(start_from)).to(device)
    tissue, strokes = Tissue(material.pictures, device), RealStrokes(material.strokes, device)
    kernels: list[torch.Tensor] = []
    others: list[torch.Tensor] = []
    for name, weights in network.named_parameters():
        (kernels if weights.ndim == 4 and "head" not in name else others).append(weights)
    muon = Muon(kernels)
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), fused=True)
    parts = {"network": network, "muon": muon, "adam": adam}
    training = Training(model.with_suffix(".checkpoint"), parts, steps, minutes)  # type: ignore[arg-type]
    rate, running = training.shared_rate(muon, adam), torch.zeros((), device=device)

    def learn(view: View) -> None:
        count = math.ceil((_GPU_PIXELS if on_gpu else _CPU_PIXELS) / view.side**2)
        batch = examples(tissue, strokes, view, count)
        field = network(batch.picture, batch.stain, batch.hints)
        error = loss(restored(field, batch), batch.clean, batch.weight)
        network.zero_grad()
        error.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        muon.step()
        adam.step()
        running.lerp_(error.detach(), torch.where(running > 0, 0.01, 1.0))

    views = VIEWS if on_gpu else [_smaller(view) for view in VIEWS]
    lessons = [recorded(functools.partial(learn, view), device, shared=True) for view in views]
    # Small batches on a CPU would undo what a finished model has learnt.
    highest = _LEARNING_RATE * (1 if on_gpu or start_from is None else 0.18)
    for step in training:
        rate.fill_(highest * min((step + 1) / _WARM_UP_STEPS, 1.25 * (1 - training.progress), 1))
        lessons[step % len(lessons)]()
        training.show(loss=running)
    batch = examples(tissue, strokes, VIEWS[1], 1)
    inputs = {"picture": batch.picture, "stain": batch.stain, "hints": batch.hints}
    export_onnx(network, model, inputs, ["field"], half_weights=True, metadata={"kind": KIND})


def _smaller(view: View) -> View:
    """So that a step on a CPU still sees several pens."""
    return replace(view, side=192 if view.side > 192 and not view.close else 128)


def _loaded(model: Path) -> Restorer:
    """A model that has no second look gets one that changes nothing yet."""
    network = Restorer()
    try:
        stored = stored_weights(model)
        if not any(name.startswith("second_look.") for name in stored):
            stored |= network.second_look.state_dict(prefix="second_look.")
        network.load_state_dict({name: stored[name] for name in network.state_dict()})
    except Exception as error:
        raise UsageError(f"{model} is not a model made by `stainqc train restorer`.") from error
    return network
