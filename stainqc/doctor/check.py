"""The result of one check."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    found: str
    fix: str = ""
    """What to do about a fault. A check that passes may use it for advice."""
