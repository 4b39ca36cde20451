"""Pools of child processes that cannot outlive their parent."""

import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor


def process_pool(count: int, prepare: Callable[..., object], *given: object) -> ProcessPoolExecutor:
    """Each child first calls `prepare(*given)`. It is spawned, as CUDA cannot start in a fork."""
    spawn = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(count, spawn, _start, (prepare, given))


def _start(prepare: Callable[..., object], given: tuple[object, ...]) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    prepare(*given)


def _end_with_parent() -> None:
    """The children of a killed parent would otherwise wait for work for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
