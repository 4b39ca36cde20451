"""The training loop that every recipe shares: progress, checkpoints and resume."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

import structlog
import torch
from rich.console import Console
from rich.progress import Progress

from stainqc.errors import StainQCError, UsageError

log = structlog.get_logger()

_CHECKPOINT_SECONDS = 60
_LOG_SECONDS = 10


class Stateful(Protocol):
    def state_dict(self) -> Any: ...

    def load_state_dict(self, state: Any, /) -> Any: ...


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """A CPU without the instructions for it crawls through bfloat16."""
    return device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()


def recorded(work: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """On a GPU, the same work as a CUDA graph: small kernels take longer to launch than to run.

    There it is first run three times, so learning rates should still be 0. It must not wait for
    the GPU, and whatever changes between calls must be a tensor that is changed in place.
    """
    if device.type != "cuda":
        return work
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


class Training:
    """Iterate over it for the step numbers; it carries on from the checkpoint if there is one.

    `parts` are the networks, optimizers and schedulers to save. Training ends after `steps`,
    or after `minutes` of training in all if that comes first.
    """

    def __init__(
        self,
        checkpoint: Path,
        parts: Mapping[str, Stateful],
        steps: int,
        minutes: float | None = None,
    ) -> None:
        self.checkpoint, self.parts, self.steps, self.minutes = checkpoint, parts, steps, minutes
        self.step, self.seconds = 0, 0.0
        self._figures: Mapping[str, torch.Tensor | float] = {}
        if checkpoint.exists():
            self._resume()

    @property
    def progress(self) -> float:
        """From 0 to 1, by steps or by time, whichever is further. Schedules can follow it."""
        by_time = self.seconds / (60 * self.minutes) if self.minutes else 0.0
        return min(max(self.step / self.steps, by_time), 1.0)

    def shared_rate(self, *optimizers: torch.optim.Optimizer) -> torch.Tensor:
        """One learning rate, 0 at first, which a recorded step follows when it is changed in place.

        It also suits the optimizers to their device, whichever wrote the checkpoint.
        """
        rate = torch.zeros((), device=optimizers[0].param_groups[0]["params"][0].device)
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group.update(lr=rate, capturable=rate.is_cuda)
            for state in optimizer.state.values():
                if "step" in state:
                    state["step"] = state["step"].to(rate.device)
        return rate

    def show(self, **figures: torch.Tensor | float) -> None:
        """Figures for the progress line. Tensors are read only when shown, so a GPU never waits."""
        self._figures = figures

    def __iter__(self) -> Iterator[int]:
        started = time.monotonic() - self.seconds
        saved = shown = self.seconds
        terminal = sys.stderr.isatty()
        with Progress(console=Console(stderr=True), disable=not terminal) as bar:
            task = bar.add_task(self.checkpoint.stem, total=1)
            while self.progress < 1:
                yield self.step
                self.step += 1
                self.seconds = time.monotonic() - started
                if self.seconds - shown > (0.5 if terminal else _LOG_SECONDS):
                    shown = self.seconds
                    figures = self._read_figures()
                    text = " ".join(f"{name} {value}" for name, value in figures.items())
                    bar.update(task, completed=self.progress, description=text)
                    if not terminal:
                        log.info("training", model=self.checkpoint.stem, step=self.step, **figures)
                if self.seconds - saved > _CHECKPOINT_SECONDS:
                    saved = self.seconds
                    self.save()
        self.save()

    def save(self) -> None:
        self._check_finite()
        state = {name: part.state_dict() for name, part in self.parts.items()}
        self.checkpoint.parent.mkdir(parents=True, exist_ok=True)
        partial = self.checkpoint.with_suffix(".partial")
        torch.save({"parts": state, "step": self.step, "seconds": self.seconds}, partial)
        partial.replace(self.checkpoint)

    def _check_finite(self) -> None:
        """A run that has diverged must not replace its last good checkpoint, or give a model."""
        networks = (part for part in self.parts.values() if isinstance(part, torch.nn.Module))
        if not all(one.isfinite().all() for network in networks for one in network.parameters()):
            raise StainQCError(
                f"Training diverged by step {self.step}: the weights are no longer numbers. "
                f"{self.checkpoint} was not overwritten."
            )

    def _resume(self) -> None:
        try:
            saved = torch.load(self.checkpoint, map_location="cpu", weights_only=True)
            for name, part in self.parts.items():
                part.load_state_dict(saved["parts"][name])
        except Exception as error:
            raise UsageError(
                f"{self.checkpoint} is not a checkpoint of this training. "
                "Move it away to start afresh."
            ) from error
        self.step, self.seconds = saved["step"], saved["seconds"]
        # A seeded recipe would otherwise draw its first batches again.
        torch.manual_seed(torch.initial_seed() + self.step)

    def _read_figures(self) -> dict[str, float]:
        return {
            name: round(value.item() if isinstance(value, torch.Tensor) else value, 5)
            for name, value in self._figures.items()
        }
