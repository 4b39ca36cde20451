"""Random numbers that follow a seed, on any device and in any DataLoader worker."""

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import get_worker_info

from .ranges import Interval


class Seeds:
    """A seed for each call. It holds only numbers, so that it can be pickled for a worker."""

    def __init__(self, seed: int | None) -> None:
        self.seed, self.calls = seed, 0

    def next_generator(self, device: torch.device) -> torch.Generator | None:
        """None stands for torch's own generator, which a DataLoader seeds in each worker."""
        if self.seed is None:
            return None
        # Each worker of each epoch has a copy of this object; only its own seed tells it apart.
        worker = get_worker_info()
        entropy = (self.seed % 2**64, worker.seed if worker else 0, self.calls)
        self.calls += 1
        (state,) = np.random.SeedSequence(entropy).generate_state(1, np.uint64)
        return torch.Generator(device).manual_seed(int(state))


class Draws:
    """Random amounts for one batch."""

    def __init__(self, pictures: Tensor, seeds: Seeds) -> None:
        self.shape, self.device = pictures.shape, pictures.device
        self.generator = seeds.next_generator(pictures.device)

    def between(self, interval: Interval, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        """One array of this shape for each picture."""
        empty = torch.empty((self.shape[0], *shape), device=self.device)
        return empty.uniform_(*interval, generator=self.generator)

    def within(self, reach: float, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        return self.between((-reach, reach), shape)

    def coin(self) -> Tensor:
        return self.within(1) > 0

    def noise(self) -> Tensor:
        return torch.randn(self.shape, device=self.device, generator=self.generator)
