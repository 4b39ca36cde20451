"""Trains the network on a lab's folders and exports the maps that one stage needs."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from stainqc.errors import UsageError

from ..export import export_onnx
from ..loop import Training, best_device
from ..muon import Muon
from .batches import MAPS, Batch
from .corpus import Corpus
from .examples import read_examples
from .network import Likelihoods, Segmenter
from .replay import Replay

_LEARNING_RATE = 2.5e-3
_WARM_UP = 0.02
# A crop's errors are set against what it holds plus this share, so a clean one must stay clean.
_LEAST_HELD = 0.02
_INK_WEIGHT = 2.0


def train_segmenter(
    maps: Sequence[str],
    inked: Sequence[Path],
    clean: Sequence[Path],
    out: Path,
    *,
    checkpoint: Path | None,
    start_from: Path | None,
    steps: int,
    minutes: float | None,
    batch: int,
    seed: int,
) -> None:
    """Tissue and ink are learnt together, since each helps to find the other."""
    if out.suffix != ".onnx":
        raise UsageError(f"The model's name must end in .onnx, unlike {out}.")
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    device = best_device()
    network = _network(start_from).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels: list[Tensor] = []
    others: list[Tensor] = []
    for name, weights in network.named_parameters():
        inner = weights.ndim == 4 and "head" not in name and "stem" not in name
        (kernels if inner else others).append(weights)
    muon = Muon(kernels)
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0)
    parts = {"network": network, "muon": muon, "adam": adam}
    training = Training(checkpoint or out.with_suffix(".checkpoint"), parts, steps, minutes)
    if training.progress < 1:
        replay = Replay(Corpus(read_examples(inked, clean), device), batch, device)
        _fit(network, muon, adam, replay, training)
    example = {"levels": torch.zeros(1, 3, 64, 64)}
    metadata = {"maps": ",".join(maps), "steps": str(training.step)}
    export_onnx(
        Likelihoods(network, maps), out, example, ("maps",), half_weights=True, metadata=metadata
    )


def _network(start_from: Path | None) -> Segmenter:
    network = Segmenter()
    if start_from:
        try:
            saved = torch.load(start_from, map_location="cpu", weights_only=True)
            network.load_state_dict(saved["parts"]["network"])
        except Exception as error:
            raise UsageError(f"{start_from} is not a checkpoint of this network.") from error
    return network


def _fit(
    network: Segmenter, muon: Muon, adam: torch.optim.AdamW, replay: Replay, training: Training
) -> None:
    device = next(network.parameters()).device
    rate, shown = torch.zeros((), device=device), torch.zeros(len(MAPS), device=device)
    for group in muon.param_groups:
        group["lr"] = rate

    def learn() -> None:
        network.zero_grad()
        batch = replay.batch()
        losses = _losses(network(batch.pictures), batch)
        (losses.sum() + (_INK_WEIGHT - 1) * losses[MAPS.index("ink")]).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        muon.step()
        shown.lerp_(losses.detach(), 0.02)

    replay.advance(1)
    step_once = _recorded(learn) if device.type == "cuda" else learn
    for step in training:
        share = min(training.progress / _WARM_UP + 0.02, 1.25 * (1 - training.progress), 1)
        rate.fill_(_LEARNING_RATE * share)
        adam.param_groups[0]["lr"] = _LEARNING_RATE * share
        replay.advance(step)
        step_once()
        adam.step()
        training.show(**dict(zip(MAPS, shown, strict=True)))


def _recorded(work: Callable[[], None]) -> Callable[[], None]:
    """The same work as a CUDA graph: its many small kernels take longer to launch than to run."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            work()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph.replay


def _losses(logits: Tensor, batch: Batch) -> Tensor:
    """For each map: cross-entropy, and each crop's errors against the size of what it holds."""
    entropy = functional.binary_cross_entropy_with_logits(
        logits, batch.truth, batch.known, reduction="none"
    )
    found, truth = logits.sigmoid() * batch.known, batch.truth * batch.known
    wrong = (found - truth).abs().mean((2, 3))
    overlap = wrong / ((found + truth).mean((2, 3)) + _LEAST_HELD)
    return entropy.mean((0, 2, 3)) + 0.5 * overlap.mean(0)
