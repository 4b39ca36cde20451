"""The field's latest tiles, for threads to share."""

import threading
from collections import OrderedDict
from collections.abc import Callable

import numpy as np

from stainqc import Box

_LOCKS = 64


class TileCache:
    """One block of memory holds them all: kept one by one, they fragment the heap threefold."""

    def __init__(self, work_out: Callable[[Box], np.ndarray], count: int, side: int) -> None:
        self._work_out = work_out
        self._tiles = np.empty((count, 12, side, side), np.float32)
        self._slots: OrderedDict[Box, int] = OrderedDict()
        self._lock = threading.Lock()
        self._working = [threading.Lock() for _ in range(_LOCKS)]

    def add(self, tile: Box, part: Box, total: np.ndarray) -> None:
        """Adds a part of a tile to `total`. A tile that two threads need is worked out once."""
        with self._working[hash(tile) % _LOCKS]:
            with self._lock:
                if tile in self._slots:
                    self._slots.move_to_end(tile)
                    total += self._tiles[self._slots[tile], :, *part.within(tile)]
                    return
            field = self._work_out(tile)
            total += field[:, *part.within(tile)]
            with self._lock:
                full = len(self._slots) == len(self._tiles)
                slot = self._slots.popitem(last=False)[1] if full else len(self._slots)
                self._tiles[slot] = field
                self._slots[tile] = slot
