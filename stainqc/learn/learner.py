"""Fits a small convolutional network: Muon for its inner kernels, and Adam for the rest."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn

from .loop import Training, best_device, recorded
from .muon import Muon

# The rate rises for the first share of the training, and falls to nothing over the second.
_WARM_UP, _COOL_DOWN = 0.02, 0.8


@contextmanager
def _without_denormals() -> Iterator[None]:
    """A CPU crawls through them, and the faint edges of generated marks are full of them."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


class Learner:
    """It moves the network to the best device, and resumes from the checkpoint if there is one."""

    def __init__(
        self,
        network: nn.Module,
        checkpoint: Path,
        steps: int,
        minutes: float | None,
        rate: float = 2.5e-3,
    ) -> None:
        self._rate = rate
        torch.backends.cudnn.benchmark = True
        self.device = best_device()
        self._network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        kernels: list[Tensor] = []
        others: list[Tensor] = []
        for name, weights in network.named_parameters():
            inner = weights.ndim == 4 and "head" not in name and "stem" not in name
            (kernels if inner else others).append(weights)
        self._muon = Muon(kernels)
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0)
        parts = {"network": network, "muon": self._muon, "adam": self._adam}
        self.training = Training(checkpoint, parts, steps, minutes)  # type: ignore[arg-type]

    @_without_denormals()
    def fit(
        self, loss: Callable[[], Tensor], before: Callable[[int], None] = lambda step: None
    ) -> None:
        """On a GPU `loss` is recorded once and replayed, so only `before` may use the CPU."""
        rate, shown = torch.zeros((), device=self.device), torch.zeros((), device=self.device)
        for group in self._muon.param_groups:
            group["lr"] = rate

        def learn() -> None:
            self._network.zero_grad()
            value = loss()
            value.backward()
            nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
            self._muon.step()
            shown.lerp_(value.detach(), 0.02)

        step_once = recorded(learn, self.device)
        self.training.show(loss=shown)
        for step in self.training:
            done = self.training.progress
            share = min(done / _WARM_UP + 0.02, (1 - done) / _COOL_DOWN, 1)
            rate.fill_(self._rate * share)
            self._adam.param_groups[0]["lr"] = self._rate * share
            before(step)
            step_once()
            self._adam.step()
