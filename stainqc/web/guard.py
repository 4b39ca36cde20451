"""Who may ask: the password, and the defences against other sites in a user's browser."""

import base64
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stainqc.settings import Settings

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}
_MAX_BODY_BYTES = 64 * 1024


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._password = settings.password and settings.password.get_secret_value().encode()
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

        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_guarded)

    def _refusal(self, request: Request) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "")
        # A hostile site can point its own name at this machine, but cannot send a password.
        if not self._password and _name_in(host) not in self._hosts:
            return _refuse(403, "This server is not known by that name. Set public_url.")
        following_a_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") or (
            "origin" in headers
            and headers["origin"].partition("://")[2] not in (host, self._public.netloc or host)
        )
        if foreign and not following_a_link:
            return _refuse(403, "Other sites may not use this server.")
        if self._password and request.scope["path"] != "/healthz":
            given = _password_in(headers.get("authorization", ""))
            if not secrets.compare_digest(given, self._password):
                challenge = {"WWW-Authenticate": 'Basic realm="stainqc", charset="UTF-8"'}
                return _refuse(401, "A password is needed.", challenge)
        if request.method not in ("GET", "HEAD"):
            # No plain form can send this type.
            if not headers.get("content-type", "").lower().startswith("application/json"):
                return _refuse(415, "Send JSON, with Content-Type: application/json.")
            length = headers.get("content-length", "")
            if not length.isdecimal() or int(length) > _MAX_BODY_BYTES:
                return _refuse(413, f"Send a Content-Length of at most {_MAX_BODY_BYTES:,} bytes.")
        return None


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


def _refuse(status: int, reason: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": reason}, status, headers)
