"""Keeps composed crops to show them again, since composing costs more than learning from them."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from stainqc.learn import RandomDraws, recorded

from ..networks.maps import MAPS
from .batches import Batch, compose
from .corpus import Corpus
from .designs import Design

# A fresh lot is this many batches. Each time that a crop is shown, it is turned anew.
_LOT = 2
_LOTS_KEPT = 48


class Replay:
    def __init__(self, corpus: Corpus, batch: int, design: Design, device: torch.device) -> None:
        self._corpus, self._design = corpus, design
        self._chance = RandomDraws(_LOT * batch, design.side, device)
        first = self._lot()
        self._kept = first.new_empty(_LOTS_KEPT, *first.shape)
        self._kept[0], self._lots = first, 1
        self._fresh = self._kept[0].clone()
        self._compose = recorded(self._refresh, device)
        self._current = self._kept[0, :batch].clone()

    def advance(self, step: int) -> None:
        # The store fills quickly, so that early batches are not all the same few crops.
        if step % (_LOT * self._design.showings if self._lots >= _LOTS_KEPT else _LOT) == 0:
            self._compose()
            self._kept[self._lots % _LOTS_KEPT] = self._fresh
            self._lots += 1
        kept = self._kept[: self._lots].flatten(0, 1)
        crops = kept[torch.randint(len(kept), (len(self._current),), device=kept.device)]
        self._current.copy_((crops.mT if step % 8 < 4 else crops).rot90(step % 4, (2, 3)))

    def favour_errors(self, find: Callable[[Tensor], Tensor], names: Sequence[str]) -> None:
        self._corpus.favour_errors(self._chance, find, names)

    def batch(self) -> Batch:
        """It always reads the same memory, so that a recorded step sees each new batch."""
        pictures, truth, known = self._current.float().split((3, len(MAPS), len(MAPS)), 1)
        return Batch(pictures, truth / 255, known / 255)

    def _refresh(self) -> None:
        self._fresh.copy_(self._lot())

    @torch.no_grad()
    def _lot(self) -> Tensor:
        lot = compose(self._chance, self._corpus, self._design)
        planes = torch.cat([lot.pictures, 255 * lot.truth, 255 * lot.known], 1)
        return planes.round().clamp(0, 255).byte()
