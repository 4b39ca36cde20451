"""Keeps composed crops to show them again, since composing costs more than learning from them."""

from collections.abc import Callable

import torch
from torch import Tensor

from stainqc.learn import Chance, recorded

from .batches import MAPS, Batch, compose
from .corpus import Corpus

_SIDE = 224
# A fresh lot is this many batches, and each crop is shown about this many times, turned anew.
_LOT, _SHOWINGS = 3, 3
_LOTS_KEPT = 8


class Replay:
    def __init__(self, corpus: Corpus, batch: int, device: torch.device) -> None:
        self._corpus, self._chance = corpus, Chance(_LOT * batch, _SIDE, device)
        self._kept = torch.stack([self._lot() for _ in range(_LOTS_KEPT)])
        self._fresh = self._kept[0].clone()
        self._compose = recorded(self._refresh, device)
        self._current = self._kept[0, :batch].clone()

    def advance(self, step: int) -> None:
        lots, within = divmod(step, _LOT * _SHOWINGS)
        if within == 0:
            self._compose()
            self._kept[lots % _LOTS_KEPT] = self._fresh
        kept = self._kept.flatten(0, 1)
        crops = kept[torch.randint(len(kept), (len(self._current),), device=kept.device)]
        self._current.copy_((crops.mT if step % 8 < 4 else crops).rot90(step % 4, (2, 3)))

    def favour_errors(self, find_ink: Callable[[Tensor], Tensor]) -> None:
        self._corpus.favour_errors(self._chance, find_ink)

    def batch(self) -> Batch:
        """It always reads the same memory, so that a recorded step sees each new batch."""
        pictures, truth, known = self._current.float().split((3, len(MAPS), len(MAPS)), 1)
        return Batch(pictures, truth / 255, known / 255)

    def _refresh(self) -> None:
        self._fresh.copy_(self._lot())

    @torch.no_grad()
    def _lot(self) -> Tensor:
        lot = compose(self._chance, self._corpus)
        planes = torch.cat([lot.pictures, 255 * lot.truth, 255 * lot.known], 1)
        return planes.round().clamp(0, 255).byte()
