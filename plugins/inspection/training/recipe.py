"""Trains either network on a lab's folders and exports it."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import torch
from torch import Tensor
from torch.nn import functional

from stainqc import UsageError
from stainqc.learn import Learner, export_onnx, has_bfloat16

from ..networks.maps import FAULTS, MAPS
from .batches import Batch
from .corpus import Corpus
from .designs import Design
from .examples import LABELLED, read_examples
from .network import Network
from .replay import Replay

# A crop's errors are set against what it holds plus this share, so a clean one must stay clean.
_LEAST_HELD = {"tissue": 0.02, "ink": 0.02, "opaque": 0.02} | dict.fromkeys(FAULTS, 0.005)
_MAP_WEIGHTS = {"ink": 2.0, "fold": 2.0}
# The overlap has no gradient where a fault is missed outright, so cross-entropy must outweigh it.
_FAULT_ENTROPY = 12.0
# The pixels of a fault that fills less of its crop than this count for more.
_SMALL_FAULT_SHARE = 0.05
_FILLING, _FILLING_FAULT = 0.5, 0.2
# A sample of the real pictures is searched for errors once in this many steps.
_SEARCH_STEPS = 500


def train_network(
    design: Design,
    inked: Sequence[Path],
    clean: Sequence[Path],
    out: Path,
    *,
    checkpoint: Path | None,
    start_from: Path | None,
    steps: int,
    minutes: float | None,
    batch: int,
    blend: float,
    seed: int,
) -> None:
    """A `blend` under 1 keeps more of what a long training taught than a short one can."""
    if out.suffix != ".onnx":
        raise UsageError(f"The model's name must end in .onnx, unlike {out}.")
    torch.manual_seed(seed)
    network = design.network()
    network.start_from(start_from or design.shipped)
    checkpoint = checkpoint or out.with_suffix(".checkpoint")
    part = cast(Network, network.get_submodule(design.branch))
    start = [weights.detach().clone() for weights in part.parameters()]
    learner = Learner(part, checkpoint, steps, minutes, design.rate)
    if learner.training.progress < 1:
        corpus = Corpus(
            read_examples(inked, clean), learner.device, design.halvings, design.real_fault_weight
        )
        _fit(part, learner, design, Replay(corpus, batch, design, learner.device))
    for weights, first in zip(part.parameters(), start, strict=True):
        weights.data.lerp_(first.to(weights.device), 1 - blend)
    export(network, out, learner.training.step)


def export(network: Network, out: Path, steps: int) -> None:
    example = {"levels": torch.zeros(1, 3, 64, 64)}
    metadata = {network.maps_key: ",".join(MAPS), "steps": str(steps)}
    export_onnx(network, out, example, ("maps",), half_weights=True, metadata=metadata)


def _fit(network: Network, learner: Learner, design: Design, replay: Replay) -> None:
    labelled = [name for name in network.maps if name in LABELLED]
    channels = [network.maps.index(name) for name in labelled]
    weights, misses, least_held = (
        torch.tensor([table.get(name, 1.0) for name in network.maps], device=learner.device)
        for table in (_MAP_WEIGHTS, design.misses, _LEAST_HELD)
    )

    def before(step: int) -> None:
        if step % _SEARCH_STEPS == _SEARCH_STEPS // 10:
            replay.favour_errors(
                lambda levels: _logits(network, levels)[:, channels].sigmoid(), labelled
            )
        replay.advance(step)

    learner.fit(lambda: _losses(network, replay.batch(), misses, least_held) @ weights, before)


def _logits(network: Network, levels: Tensor) -> Tensor:
    halved = has_bfloat16(levels.device)
    with torch.autocast(levels.device.type, torch.bfloat16, halved, cache_enabled=False):
        return network.logits(levels.contiguous(memory_format=torch.channels_last)).contiguous()


def _losses(network: Network, batch: Batch, misses: Tensor, least_held: Tensor) -> Tensor:
    """For each map: cross-entropy, and each crop's errors against the size of what it holds."""
    first = MAPS.index(network.maps[0])
    own = slice(first, first + len(network.maps))
    truth, known = batch.truth[:, own], batch.known[:, own]
    logits = _logits(network, batch.pictures)
    is_fault = torch.arange(len(MAPS), device=logits.device)[own] >= MAPS.index(FAULTS[0])
    if (cell := truth.shape[-1] // logits.shape[-1]) > 1:
        yes, known = (functional.avg_pool2d(planes, cell) for planes in (truth * known, known))
        # A coarse answer says whether the thing is there, even if it fills only part of the cell.
        filling = torch.where(is_fault, _FILLING_FAULT, _FILLING)[:, None, None]
        truth = (yes / known.clamp_min(0.01) / filling).clamp_max(1)
    smallness = _SMALL_FAULT_SHARE / (truth.mean((2, 3), keepdim=True) + 0.001)
    misses = misses[:, None, None] * smallness.sqrt().clamp_min(1).where(is_fault[:, None, None], 1)
    entropy = functional.binary_cross_entropy_with_logits(
        logits, truth, known, reduction="none", pos_weight=misses
    )
    found, truth = logits.sigmoid() * known, truth * known
    wrong = (found - truth).abs().mean((2, 3))
    overlap = wrong / ((found + truth).mean((2, 3)) + least_held)
    return entropy.mean((0, 2, 3)) * torch.where(is_fault, _FAULT_ENTROPY, 1) + 0.5 * overlap.mean(
        0
    )
