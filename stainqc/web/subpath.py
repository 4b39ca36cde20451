"""Serving under a proxy's sub-path, which the proxy may strip or leave."""

from urllib.parse import urlsplit

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from stainqc.settings import Settings


def root_of(scope: Scope) -> str:
    """The way up to the worklist. Every address starts with it, so none needs the prefix."""
    return "../" * (scope["path"].count("/") - 1) or "./"


class SubPath:
    """Takes off the path of `public_url`, where the proxy has not."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._prefix = app, urlsplit(settings.public_url or "").path.rstrip("/")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app, path = self._app, scope.get("path", "")
        if self._prefix and path == self._prefix:
            app = RedirectResponse(f"{path}/")
        elif self._prefix and path.startswith(f"{self._prefix}/"):
            scope = {**scope, "path": path.removeprefix(self._prefix)}
        await app(scope, receive, send)
