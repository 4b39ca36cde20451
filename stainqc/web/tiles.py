"""Deep-zoom tiles, decoded in another process so that a bad slide cannot crash the daemon."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np

from stainqc.errors import DamagedSlide
from stainqc.geometry import Box
from stainqc.ingest.signature import signature_if_there
from stainqc.logs import configure_logs
from stainqc.slide.jpeg import JpegStyle
from stainqc.slide.slide import Slide, open_slide

TILE_SIDE = 512
_STYLE = JpegStyle(quality=88, subsampling=(1, 1))
_OUTSIDE_GREY = 228  # the viewer's background
_READERS, _PATIENCE_SECONDS = 2, 60


class TileReader:
    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._starting = threading.Lock()

    def read(self, path: Path, signature: str | None, level: int, column: int, row: int) -> bytes:
        """Level 0 is full resolution, and each further one is half as fine.

        With a `signature`, a file that has changed since it was judged is refused.
        """
        with self._starting:
            context = multiprocessing.get_context("spawn")
            pool = self._pool = self._pool or ProcessPoolExecutor(_READERS, context, _start_reader)
        try:
            return pool.submit(_tile, path, signature, level, column, row).result(_PATIENCE_SECONDS)
        except BrokenProcessPool:
            self._pool = None
            raise DamagedSlide("This part of the slide cannot be decoded.") from None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)


def _start_reader() -> None:
    def end_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    configure_logs()


_OPEN_SLIDES = 4
_open: dict[tuple[Path, int], Slide] = {}


def _opened(path: Path) -> Slide:
    """Keeps open an original and its corrected copy, with one more pair for a second viewer."""
    key = (path, path.stat().st_ctime_ns)
    _open[key] = _open.pop(key) if key in _open else open_slide(path)
    if len(_open) > _OPEN_SLIDES:
        _open.pop(next(iter(_open))).close()
    return _open[key]


def _tile(path: Path, signature: str | None, level: int, column: int, row: int) -> bytes:
    if signature and signature_if_there(path) != signature:
        raise FileNotFoundError
    slide, span = _opened(path), TILE_SIDE << level
    pixels = np.full((TILE_SIDE, TILE_SIDE, 3), _OUTSIDE_GREY, np.uint8)
    if inside := Box(column * span, row * span, span, span) & slide.box:
        part = slide.read(inside, 1 << level)
        pixels[: part.shape[0], : part.shape[1]] = part
    return _STYLE.encode(pixels)
