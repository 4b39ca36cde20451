"""Trains the network on a lab's folders and exports it."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from stainqc import UsageError
from stainqc.learn import Learner, export_onnx

from .batches import MAPS, Batch
from .corpus import Corpus
from .examples import read_examples
from .network import Segmenter
from .replay import Replay

# A crop's errors are set against what it holds plus this share, so a clean one must stay clean.
_LEAST_HELD = 0.02
_INK_WEIGHT = 2.0
# The real pictures are searched for errors once in this many steps.
_SEARCH_STEPS = 2000


def train_segmenter(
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
    network = _network(start_from)
    learner = Learner(network, checkpoint or out.with_suffix(".checkpoint"), steps, minutes)
    if learner.training.progress < 1:
        _fit(
            network,
            learner,
            Replay(Corpus(read_examples(inked, clean), learner.device), batch, learner.device),
        )
    example = {"levels": torch.zeros(1, 3, 64, 64)}
    metadata = {"maps": ",".join(MAPS), "steps": str(learner.training.step)}
    export_onnx(network, out, example, ("maps",), half_weights=True, metadata=metadata)


def _network(start_from: Path | None) -> Segmenter:
    network = Segmenter()
    if start_from:
        try:
            saved = torch.load(start_from, map_location="cpu", weights_only=True)
            network.load_state_dict(saved["parts"]["network"])
        except Exception as error:
            raise UsageError(f"{start_from} is not a checkpoint of this network.") from error
    return network


def _fit(network: Segmenter, learner: Learner, replay: Replay) -> None:
    def before(step: int) -> None:
        if step % _SEARCH_STEPS == _SEARCH_STEPS // 10:
            network.eval()
            replay.favour_errors(lambda levels: network(levels)[:, MAPS.index("ink"), None])
            network.train()
        replay.advance(step)

    learner.fit(lambda: _loss(network, replay.batch()), before)


def _loss(network: Segmenter, batch: Batch) -> Tensor:
    """For each map: cross-entropy, and each crop's errors against the size of what it holds."""
    logits = network.logits(batch.pictures)
    entropy = functional.binary_cross_entropy_with_logits(
        logits, batch.truth, batch.known, reduction="none"
    )
    found, truth = logits.sigmoid() * batch.known, batch.truth * batch.known
    wrong = (found - truth).abs().mean((2, 3))
    overlap = wrong / ((found + truth).mean((2, 3)) + _LEAST_HELD)
    losses = entropy.mean((0, 2, 3)) + 0.5 * overlap.mean(0)
    return losses.sum() + (_INK_WEIGHT - 1) * losses[MAPS.index("ink")]
