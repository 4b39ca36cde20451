"""Deep-zoom tiles, from workers that are held to a deadline and a memory cap as any job is."""

import threading
from pathlib import Path

from stainqc.daemon.workers.pool import Pool, WorkerLost
from stainqc.errors import DamagedSlide
from stainqc.geometry import Box
from stainqc.pipeline.opening import load_readers
from stainqc.settings import Settings

TILE_SIDE = 512
_READERS = 2
# Nobody waits longer for a picture, and meanwhile the reader serves no other.
_PATIENCE_SECONDS = 60


class TileServer:
    def __init__(self, settings: Settings) -> None:
        self._pool = Pool(f"{__package__}.decoder:decode")
        self._turns = threading.Semaphore(_READERS)
        self._plugins = settings.plugins
        load_readers(self._plugins)  # they say which files a slide has, and so whether it changed
        self._seconds = min(settings.deadline_seconds, _PATIENCE_SECONDS)
        self._memory_bytes = settings.memory_bytes

    def warm_up(self) -> None:
        """Starting a reader takes longer than a screenful of tiles."""
        self._pool.warm_up(_READERS)

    def read(self, path: Path, level: int, column: int, row: int) -> bytes:
        """Level 0 is full resolution, and each further one is half as fine."""
        span = TILE_SIDE << level
        return self.read_box(path, Box(column * span, row * span, span, span), 1 << level)

    def read_box(self, path: Path, box: Box, downsample: int = 1) -> bytes:
        wanted = (path, box, downsample, self._plugins)
        with self._turns:
            try:
                return self._pool.take().call(wanted, self._seconds, self._memory_bytes)
            except WorkerLost as lost:
                raise DamagedSlide(f"This part of the slide cannot be shown: {lost}.") from None

    def close(self) -> None:
        self._pool.close()
