"""What passes between a worker and the owner, over a private and authenticated local socket."""

import os
import pickle
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Address:
    socket: Path
    key: bytes
    backend: str = ""
    """The owner's first choice, once it has opened the GPU."""

    def dump(self) -> str:
        return f"{self.backend}:{self.key.hex()}:{self.socket}"

    @classmethod
    def parse(cls, text: str) -> "Address":
        backend, key, socket = text.split(":", 2)
        return cls(Path(socket), bytes.fromhex(key), backend)


@dataclass(frozen=True)
class Answer:
    backend: str
    outputs: list[np.ndarray]


@dataclass(frozen=True)
class Refusal:
    cause: str
    past_limit: bool = False
    """The GPU is sound, but this work is past its memory or its range."""


def send(connection: Connection, message: object) -> None:
    """Arrays go straight from their own memory, without the copies that `Connection` makes."""
    buffers: list[pickle.PickleBuffer] = []
    head = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
    views = [buffer.raw() for buffer in buffers]
    connection.send((head, [view.nbytes for view in views]))
    for view in views:
        while view:
            view = view[os.write(connection.fileno(), view) :]


def receive(connection: Connection) -> Any:
    head, sizes = connection.recv()
    buffers = [np.empty(size, np.uint8).data for size in sizes]
    for view in buffers:
        while view:
            count = os.readv(connection.fileno(), [view])
            if count == 0:
                raise EOFError
            view = view[count:]
    return pickle.loads(head, buffers=buffers)
