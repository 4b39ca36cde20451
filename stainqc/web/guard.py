"""Who may ask: the password, and the defences against other sites in a user's browser."""

import base64
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stainqc.settings import Settings

from .errors import refusal
from .sessions import SIGN_IN, Sessions

_HEADERS = {
    "Content-Security-Policy": (
        # The charts bring their own styles.
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}
_MAX_BODY_BYTES = 64 * 1024


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, sessions: Sessions) -> None:
        self._app, self._sessions = app, sessions
        self._public = urlsplit(settings.public_url or "")
        self._hosts = {"localhost", "127.0.0.1", "::1", settings.host, self._public.hostname} - {
            None
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refused = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send_guarded)

    def _refusal(self, request: Request) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "")
        # A hostile site can point its own name at this machine, but cannot send a password.
        if not self._sessions.password and _name_in(host) not in self._hosts:
            return refusal(request, 403, "This server is not known by that name. Set public_url.")
        following_a_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        # The browser's own word is true behind any proxy, but it gives that only with TLS.
        site = headers.get("sec-fetch-site")
        foreign = site in ("cross-site", "same-site") or (
            site != "same-origin"
            and "origin" in headers
            and headers["origin"].partition("://")[2] not in (host, self._public.netloc or host)
        )
        if foreign and not following_a_link:
            return refusal(request, 403, "Other sites may not use this server.")
        try:
            if not self._admits(request):
                return refusal(request, 401, "Sign in, or send the password as a bearer token.")
        except HTTPException as error:
            return refusal(request, error.status_code, error.detail)
        if request.method not in ("GET", "HEAD"):
            # No plain form can send this type.
            if not headers.get("content-type", "").lower().startswith("application/json"):
                return refusal(request, 415, "Send JSON, with Content-Type: application/json.")
            length = headers.get("content-length", "")
            if not length.isdecimal() or int(length) > _MAX_BODY_BYTES:
                return refusal(
                    request, 413, f"Send a Content-Length of at most {_MAX_BODY_BYTES:,} bytes."
                )
        return None

    def _admits(self, request: Request) -> bool:
        path = request.scope["path"]
        return (
            path in ("/healthz", SIGN_IN)
            or path.startswith("/static/")
            or self._sessions.person_of(request) is not None
            or self._sessions.admits(
                request, _password_in(request.headers.get("authorization", ""))
            )
        )


def _name_in(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _password_in(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return value.encode("latin-1")
    try:
        return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""
