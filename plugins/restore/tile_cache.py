"""The field's latest tiles, for threads to share."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stainqc import Box


class Piece(NamedTuple):
    """The field over a box of nodes."""

    nodes: Box
    values: np.ndarray

    def cut(self, wanted: Box) -> "Piece":
        if not (nodes := self.nodes & wanted):
            return NOTHING
        return Piece(nodes, self.values[:, *nodes.within(self.nodes)].copy())


NOTHING = Piece(Box(0, 0, 0, 0), np.empty((12, 0, 0), np.float32))


class TileCache:
    """One block of memory holds them all: kept one by one, they fragment the heap threefold."""

    def __init__(self, compute: Callable[[Box], Piece], count: int, side: int) -> None:
        self._compute = compute
        self._memory = np.empty((count, 12 * side**2), np.float32)
        self._kept: OrderedDict[Box, tuple[int, Piece]] = OrderedDict()
        self._begun: set[Box] = set()
        self._changed = threading.Condition()

    def pieces(self, tiles: list[Box], wanted: Box, ahead: Callable[[], set[Box]]) -> list[Piece]:
        """Each tile is computed once. A thread that would wait works on those `ahead` instead."""
        found: dict[Box, Piece] = {}
        while missing := set(tiles) - found.keys():
            with self._changed:
                while not (
                    free := missing - self._begun or ahead() - self._begun - set(self._kept)
                ):
                    self._changed.wait()
                if (tile := free.pop()) in self._kept:
                    self._kept.move_to_end(tile)
                    found[tile] = self._kept[tile][1].cut(wanted)
                    continue
                self._begun.add(tile)
            found[tile] = self._computed(tile).cut(wanted)
        return [found[tile] for tile in tiles]

    def _computed(self, tile: Box) -> Piece:
        try:
            piece = self._compute(tile)
            with self._changed:
                full = len(self._kept) == len(self._memory)
                slot = self._kept.popitem(last=False)[1][0] if full else len(self._kept)
                values = self._memory[slot, : piece.values.size].reshape(piece.values.shape)
                values[:] = piece.values
                self._kept[tile] = slot, Piece(piece.nodes, values)
        finally:
            with self._changed:
                self._begun.remove(tile)
                self._changed.notify_all()
        return piece
