"""Limits how fast the password can be guessed."""

import threading
import time

from starlette.exceptions import HTTPException

WINDOW_SECONDS = 60
# Behind a proxy an address can be forged, so there is a limit for all of them together too.
_MOST_FROM_ONE, _MOST_IN_ALL = 10, 100


class Throttle:
    """A wrong password counts once, so a program that repeats an old one shuts nobody out."""

    def __init__(self) -> None:
        self._wrong: dict[tuple[str, int], float] = {}
        """When each address last sent each wrong password, of which only a hash is kept."""
        self._lock = threading.Lock()

    def count(self, address: str, password: bytes, *, is_right: bool) -> None:
        """Past a limit it refuses the right password too, or guessing would still tell."""
        with self._lock:
            now = time.monotonic()
            self._wrong = {key: at for key, at in self._wrong.items() if now - at < WINDOW_SECONDS}
            own = sum(sender == address for sender, _ in self._wrong)
            if own >= _MOST_FROM_ONE or len(self._wrong) >= _MOST_IN_ALL:
                raise HTTPException(429, "There were too many wrong passwords. Wait a minute.")
            if not is_right:
                self._wrong[address, hash(password)] = now
