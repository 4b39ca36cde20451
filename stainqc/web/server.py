"""The one port."""

import ipaddress
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import uvicorn
from fastapi import FastAPI

from stainqc.errors import UsageError
from stainqc.settings import Settings

_LAST_REQUESTS_SECONDS = 2


class Listener:
    """Binds at once, so that a busy port stops the daemon before it takes any slide."""

    def __init__(self, settings: Settings) -> None:
        host, port = settings.host, settings.port
        try:
            family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            if not ipaddress.ip_address(address[0]).is_loopback and settings.password is None:
                raise UsageError(
                    f"Serving on {host} would show slides to the network. "
                    "Set a password first, with STAINQC_PASSWORD or the `password` setting."
                )
            self._socket = socket.create_server(address, family=family)
        except OSError as error:
            raise UsageError(
                f"Cannot serve on {host}, port {port}: {error.strerror}. Try another --port."
            ) from error
        self.settings = settings.model_copy(update={"port": self._socket.getsockname()[1]})
        """With the port that was given, if any free one was asked for."""

    def serve(self, app: FastAPI) -> None:
        _server(app).run([self._socket])

    @contextmanager
    def in_background(self, app: FastAPI) -> Iterator[None]:
        server = _server(app)
        thread = threading.Thread(
            target=server.run, args=([self._socket],), name="web", daemon=True
        )
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(2 * _LAST_REQUESTS_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()


def _server(app: FastAPI) -> uvicorn.Server:
    # No access log: a search's address holds a slide's name.
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_LAST_REQUESTS_SECONDS,
    )
    return uvicorn.Server(config)
