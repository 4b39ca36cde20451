"""Trains the network on a lab's folders and exports the maps that one stage needs."""

import math
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from stainqc.errors import UsageError

from ..chance import Chance
from ..export import export_onnx
from ..loop import Training, best_device
from .batches import MAPS, Batch, compose
from .corpus import Corpus
from .examples import read_examples
from .network import Likelihoods, Segmenter

_SIDE = 256
_LEARNING_RATE = 4e-3
_WARM_UP = 0.02
# Each crop's false ink counts at least as if it had this share of ink: a clean slide must stay so.
_FALSE_INK_SHARE = 0.02


def train_segmenter(
    maps: Sequence[str],
    inked: Sequence[Path],
    clean: Sequence[Path],
    out: Path,
    *,
    checkpoint: Path | None = None,
    steps: int = 20_000,
    minutes: float | None = None,
    batch: int = 48,
    seed: int = 0,
) -> None:
    """Tissue and ink are learnt together, since each helps to find the other."""
    if out.suffix != ".onnx":
        raise UsageError(f"The model's name must end in .onnx, unlike {out}.")
    torch.manual_seed(seed)
    device = best_device()
    torch.backends.cudnn.benchmark = True
    network = Segmenter().to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    parts = {"network": network, "optimizer": optimizer}
    training = Training(checkpoint or out.with_suffix(".checkpoint"), parts, steps, minutes)
    if training.progress < 1:
        corpus, chance = Corpus(read_examples(inked, clean), device), Chance(batch, _SIDE, device)
        for _ in training:
            optimizer.param_groups[0]["lr"] = _learning_rate(training.progress)
            with torch.no_grad():
                examples = compose(chance, corpus)
            losses = _losses(network(examples.pictures), examples)
            optimizer.zero_grad()
            losses.sum().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            training.show(**dict(zip(MAPS, losses.detach(), strict=True)))
    example = {"levels": torch.zeros(1, 3, 64, 64)}
    metadata = {"maps": ",".join(maps), "steps": str(training.step)}
    export_onnx(
        Likelihoods(network, maps), out, example, ("maps",), half_weights=True, metadata=metadata
    )


def _learning_rate(progress: float) -> float:
    return (
        _LEARNING_RATE
        * min(progress / _WARM_UP + 0.02, 1)
        * math.cos(progress * math.pi / 2) ** 1.5
    )


def _losses(logits: Tensor, batch: Batch) -> Tensor:
    """For each map: cross-entropy, and each crop's errors against the size of what it holds."""
    entropy = functional.binary_cross_entropy_with_logits(
        logits, batch.truth, batch.known, reduction="none"
    )
    found, truth = logits.sigmoid() * batch.known, batch.truth * batch.known
    wrong = (found - truth).abs().mean((2, 3))
    overlap = wrong / ((found + truth).mean((2, 3)) + _FALSE_INK_SHARE)
    return entropy.mean((0, 2, 3)) + 0.5 * overlap.mean(0)
