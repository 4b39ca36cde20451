"""Trains the restorer on clean pictures, over which it lays ink of its own."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import onnx
import torch

from stainqc import UsageError
from stainqc.learn import Muon, Training, best_device, export_onnx

from ..layout import KIND
from .examples import VIEWS, Examples, examples
from .loss import loss, restored
from .material import Material
from .network import Restorer
from .real_strokes import RealStrokes
from .tissue import Tissue

_LEARNING_RATE = 1.5e-3
_WARM_UP_STEPS = 100
# Scanned pixels in a step.
_GPU_PIXELS, _CPU_PIXELS = 1_600_000, 200_000
# Smaller pictures, so that a step still sees several pens.
_CPU_SIDE = 128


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
    # Small batches on a CPU would undo what a finished model has learnt.
    rate = _LEARNING_RATE * (1 if device.type == "cuda" or start_from is None else 0.05)
    running, first = torch.zeros((), device=device), training.step
    for step, batch in zip(training, _batches(tissue, strokes), strict=False):
        share = min((step + 1) / _WARM_UP_STEPS, 1.25 * (1 - training.progress), 1)
        for group in (*muon.param_groups, *adam.param_groups):
            group["lr"] = rate * share
        error = loss(restored(network(batch.picture, batch.stain, batch.hints), batch), batch)
        network.zero_grad()
        error.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        muon.step()
        adam.step()
        running.lerp_(error.detach(), max(1 / (step - first + 1), 0.01))
        training.show(loss=running)
    batch = examples(tissue, strokes, VIEWS[1], 1)
    inputs = {"picture": batch.picture, "stain": batch.stain, "hints": batch.hints}
    export_onnx(network, model, inputs, ["field"], half_weights=True, metadata={"kind": KIND})


def _batches(tissue: Tissue, strokes: RealStrokes) -> Iterator[Examples]:
    """The views in turn. On a GPU several batches are made at once, which takes fewer calls."""
    on_gpu = tissue.device.type == "cuda"
    pixels, together = (_GPU_PIXELS, 3) if on_gpu else (_CPU_PIXELS, 1)
    views = VIEWS if on_gpu else [replace(view, side=_CPU_SIDE) for view in VIEWS]
    counts = [math.ceil(pixels / view.side**2 / max(view.shrink, 1) ** 1.2) for view in views]
    while True:
        made = [
            examples(tissue, strokes, view, together * count).split(count)
            for view, count in zip(views, counts, strict=True)
        ]
        for batches in zip(*made, strict=True):
            yield from batches


def _loaded(model: Path) -> Restorer:
    network = Restorer()
    try:
        stored = {
            weights.name.removesuffix("_float16"): torch.tensor(onnx.numpy_helper.to_array(weights))
            for weights in onnx.load(model).graph.initializer
        }
        network.load_state_dict({name: stored[name] for name in network.state_dict()})
    except Exception as error:
        raise UsageError(f"{model} is not a model made by `stainqc train restorer`.") from error
    return network
