"""Jobs in child processes, with progress. One small network does not fill a GPU."""

import math
import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Self

import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from stainqc import StainQCError, process_pool


class Workers:
    def __init__(self, count: int, log: Path, minutes: float | None) -> None:
        self.count, self.log = count, log
        self.deadline = math.inf if minutes is None else time.monotonic() + 60 * minutes
        threads = max(torch.get_num_threads() // count, 1)
        self._pool = process_pool(count, _prepare_worker, log, threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def run(self, title: str, jobs: Mapping[str, Callable[[], object]], done: int = 0) -> None:
        """Runs the jobs in order, and starts none after the deadline."""
        waiting, total = list(jobs)[::-1], done + len(jobs)
        running: dict[Future[object], str] = {}
        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        if jobs:
            console.out(f"{title} {done}/{total}; details go to {self.log}", highlight=False)
        with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
            task = bar.add_task(title, total=total, completed=done)
            while True:
                while waiting and len(running) < self.count and time.monotonic() < self.deadline:
                    name = waiting.pop()
                    running[self._pool.submit(jobs[name])] = name
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    name, done = running.pop(future), done + 1
                    self._check(future, name)
                    bar.advance(task)
                    console.out(f"{title} {done}/{total}: {name}", highlight=False)

    def _check(self, future: Future[object], name: str) -> None:
        try:
            future.result()
        except BrokenProcessPool as error:
            raise StainQCError(
                f"A worker died during {name}, perhaps for lack of memory: see {self.log}. "
                "The same command carries on, and may be given fewer --workers."
            ) from error


def _prepare_worker(log: Path, threads: int) -> None:
    with log.open("a") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    torch.set_num_threads(threads)
