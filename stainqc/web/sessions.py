"""Signing in and out. The name is kept in a signed cookie, so the server stores nothing."""

import hashlib
import os
import secrets
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from itsdangerous import BadData, URLSafeTimedSerializer
from pydantic import BaseModel

from stainqc.settings import Settings

from .fields import Name
from .throttle import Throttle

router = APIRouter(include_in_schema=False)

SIGN_IN = "/session"
# Longer than a shift, and shorter than the night after it.
_SESSION_SECONDS = 14 * 3600


class Sessions:
    def __init__(self, out: Path, settings: Settings) -> None:
        self.password = settings.password.get_secret_value().encode() if settings.password else b""
        # A session outlasts a restart, but not the password, which a cookie must not give away.
        key = hashlib.scrypt(self.password, salt=os.fsencode(out.resolve()), n=2**14, r=8, p=1)
        self._signer = URLSafeTimedSerializer(key)
        # Browsers send a host's cookies to all of its ports.
        self._cookie = f"stainqc-{settings.port}"
        self._throttle = Throttle()

    def admits(self, request: Request, password: bytes) -> bool:
        """Raises HTTPException while there are too many guesses."""
        if not (self.password and password):
            return not self.password
        is_right = secrets.compare_digest(password, self.password)
        address = request.client.host if request.client else ""
        self._throttle.count(address, password, is_right=is_right)
        return is_right

    def person_of(self, request: Request) -> str | None:
        try:
            return self._signer.loads(request.cookies.get(self._cookie, ""), _SESSION_SECONDS)
        except BadData:
            return None

    def answer(self, request: Request, person: str | None) -> Response:
        """With no path, the cookie is for the page's own folder, wherever a proxy has put that."""
        response = Response(status_code=204)
        response.set_cookie(
            self._cookie,
            self._signer.dumps(person) if person else "",
            max_age=_SESSION_SECONDS if person else 0,
            path=None,
            secure=request.headers.get("origin", "").startswith("https:"),
            httponly=True,
        )
        return response


class Credentials(BaseModel):
    name: Name
    password: str = ""


@router.post(SIGN_IN)
def sign_in(request: Request, given: Credentials) -> Response:
    sessions: Sessions = request.app.state.sessions
    if not sessions.admits(request, given.password.encode(errors="replace")):
        raise HTTPException(403, "That is not the password.")
    return sessions.answer(request, given.name)


@router.delete(SIGN_IN)
def sign_out(request: Request) -> Response:
    return request.app.state.sessions.answer(request, None)
