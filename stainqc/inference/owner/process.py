"""Starts the owner, and starts it again if it ends."""

import json
import secrets
import selectors
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import structlog

from stainqc.errors import BackendError

from ..requirements import TITLES
from .wire import Address

log = structlog.get_logger()

# Importing torch from a cold network disk can take a minute.
_START_SECONDS = 180
_STOP_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 60


class Owner:
    """Entering it waits until one of `backends` has opened the GPU, or raises BackendError."""

    backend: str
    device: str
    declined: str
    """Why the back ends before `backend` could not be used."""

    def __init__(self, backends: Sequence[str], torch_device: str = "cuda") -> None:
        self._orders = {"backends": list(backends), "torch_device": torch_device}
        self._stopping = threading.Event()
        self._spawning = threading.Lock()

    def __enter__(self) -> Self:
        # Only this user can enter the folder.
        folder = Path(tempfile.mkdtemp(prefix="stainqc-"))
        self.address = Address(folder / "gpu", secrets.token_bytes(32))
        self._spawn()
        try:
            self._await_greeting()
        except BaseException:
            self.__exit__()
            raise
        threading.Thread(target=self._supervise, name="GPU owner", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._spawning:
            self._stopping.set()
        assert self.process.stdin
        self.process.stdin.close()
        try:
            self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        shutil.rmtree(self.address.socket.parent, ignore_errors=True)

    def _spawn(self) -> None:
        orders = json.dumps(self._orders | {"address": self.address.dump()})
        # Its own session keeps Ctrl-C from it, so that it serves the slides that are finishing.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        assert self.process.stdin
        self.process.stdin.write(f"{orders}\n".encode())

    def _await_greeting(self) -> None:
        assert self.process.stdout
        with self.process.stdout as output, selectors.DefaultSelector() as selector:
            selector.register(output, selectors.EVENT_READ)
            line = output.readline() if selector.select(_START_SECONDS) else b""
        if not line:
            self.process.kill()
            backends = " or ".join(TITLES[backend] for backend in self._orders["backends"])
            raise BackendError(f"{backends} crashed or hung while opening the GPU.")
        facts = json.loads(line)
        if "backend" not in facts:
            raise BackendError(facts["declined"])
        self.backend, self.device = facts["backend"], facts["device"]
        self.declined = facts["declined"]
        self.address = replace(self.address, backend=self.backend)

    def _supervise(self) -> None:
        pause = 0.1
        while True:
            status = self.process.wait()
            if self._stopping.wait(pause):
                return
            with self._spawning:
                if self._stopping.is_set():
                    return
                log.warning("restarting the process that owns the GPU", exit_status=status)
                ended = self.process
                self._spawn()
            assert ended.stdin
            ended.stdin.close()
            try:
                self._await_greeting()
                pause = 0.1
            except BackendError as error:
                log.error("the GPU cannot be opened", cause=str(error))
                pause = min(4 * pause, _LONGEST_PAUSE_SECONDS)
