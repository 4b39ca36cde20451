"""Child processes that cannot outlive their parent, or carry on as if they were it."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager


def process_pool(count: int, prepare: Callable[..., object], *given: object) -> ProcessPoolExecutor:
    """Each child first calls `prepare(*given)`. It is spawned, as CUDA cannot start in a fork."""
    spawn = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(count, spawn, _start, (prepare, given))


@contextmanager
def in_this_process_only() -> Iterator[None]:
    """Ends a child that a plugin forks in this block and lets out of it."""
    process = os.getpid()
    try:
        yield
    finally:
        if os.getpid() != process:
            os._exit(1)


def exit_after(wait: Callable[[], object]) -> None:
    """Ends this process as soon as `wait` returns, whatever it is doing."""

    def wait_and_exit() -> None:
        wait()
        os._exit(1)

    threading.Thread(target=wait_and_exit, daemon=True).start()


def _start(prepare: Callable[..., object], given: tuple[object, ...]) -> None:
    # The children of a killed parent would otherwise wait for work for ever.
    if parent := multiprocessing.parent_process():
        exit_after(parent.join)
    prepare(*given)
