"""How long a classifier trains. The defaults are the paper's, where it states them."""

import math
from dataclasses import dataclass

# The paper does not say what an epoch is. One pass over a small set is too short to tell a
# plateau from noise, and one over a million patches too long to wait for a checkpoint.
_FEWEST_STEPS, _MOST_STEPS = 50, 1000


@dataclass(frozen=True)
class Schedule:
    batch_size: int = 64
    epoch_steps: int | None = None
    max_epochs: int = 100

    def steps_for(self, patches: int) -> int:
        one_pass = math.ceil(patches / self.batch_size)
        return self.epoch_steps or min(max(one_pass, _FEWEST_STEPS), _MOST_STEPS)
