"""The paper's learning rate, with a second start for a network that has learnt nothing."""

import math
from dataclasses import asdict, dataclass
from typing import Any

FIRST_RATE = 1e-2
_DROPS, _PATIENCE_EPOCHS = 3, 4
# Guessing has a loss of log(classes). A network within this share of that is still guessing.
_GUESSING = 0.97


@dataclass
class Rate:
    classes: int
    lowest_loss: float = math.inf
    drops: int = 0
    stale_epochs: int = 0
    second_start: bool = False

    @property
    def value(self) -> float:
        return FIRST_RATE / 10**self.drops

    @property
    def finished(self) -> bool:
        return self.drops > _DROPS

    @property
    def guessing(self) -> bool:
        return self.lowest_loss > _GUESSING * math.log(self.classes)

    def follow(self, validation_loss: float) -> None:
        if validation_loss < self.lowest_loss:
            self.lowest_loss, self.stale_epochs = validation_loss, 0
        elif not (self.second_start and self.guessing):
            self.stale_epochs += 1
        if self.stale_epochs == _PATIENCE_EPOCHS:
            self.drops, self.stale_epochs = self.drops + 1, 0
        # With short epochs, the rate can fall before the network has begun to learn.
        if self.finished and self.guessing:
            self.drops, self.second_start = 0, True

    def state_dict(self) -> dict[str, Any]:
        return asdict(self)

    def load_state_dict(self, state: dict[str, Any], /) -> None:
        vars(self).update(state)
