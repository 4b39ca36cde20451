"""The field's latest tiles, for threads to share."""

import threading
from collections import OrderedDict
from collections.abc import Callable

import numpy as np

from stainqc import Box


class TileCache:
    """One block of memory holds them all: kept one by one, they fragment the heap threefold."""

    def __init__(self, work_out: Callable[[Box], np.ndarray], count: int, side: int) -> None:
        self._work_out = work_out
        self._tiles = np.empty((count, 12, side, side), np.float32)
        self._slots: OrderedDict[Box, int] = OrderedDict()
        self._begun: set[Box] = set()
        self._changed = threading.Condition()

    def part(self, tile: Box, part: Box, *, wait: bool = True) -> np.ndarray | None:
        """Each tile is worked out once. None means that another thread is at it."""
        with self._changed:
            if not self._changed.wait_for(lambda: tile not in self._begun, None if wait else 0):
                return None
            if tile in self._slots:
                self._slots.move_to_end(tile)
                return self._tiles[self._slots[tile], :, *part.within(tile)].copy()
            self._begun.add(tile)
        field = None
        try:
            field = self._work_out(tile)
        finally:
            with self._changed:
                if field is not None:
                    self._keep(tile, field)
                self._begun.remove(tile)
                self._changed.notify_all()
        return field[:, *part.within(tile)]

    def _keep(self, tile: Box, field: np.ndarray) -> None:
        full = len(self._slots) == len(self._tiles)
        slot = self._slots.popitem(last=False)[1] if full else len(self._slots)
        self._tiles[slot], self._slots[tile] = field, slot
