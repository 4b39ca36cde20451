"""What the daemon tells a worker, and what comes back."""

import errno
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from stainqc.pipeline.report import Job, Report, printable
from stainqc.settings import Settings

Ending = Literal[
    "ok",
    # These are not the slide's fault, so they cost it no attempt.
    "changed",
    "gone",
    "stale",
    "disk_full",
    "interrupted",
    # These do.
    "error",
    "crashed",
    "deadline",
    "memory",
]
FAULTS: tuple[Ending, ...] = ("error", "crashed", "deadline", "memory")


@dataclass(frozen=True)
class Order:
    job: Job
    attempt_id: int
    slide_id: int
    source: str
    folder: str
    path: Path
    signature: str | None
    """What the slide's files must be, before and after. None takes them as they are."""
    settings: Settings
    judged: Path
    """The slide's published folder, which a render reads."""
    work: Path
    """The only place where the worker writes."""
    threads: int
    deadline_seconds: float
    memory_bytes: int


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    cause: str | None = None
    report: Report | None = None
    made: Path | None = None
    signature: str | None = None

    @classmethod
    def of_error(cls, error: OSError) -> "Outcome":
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        return cls("disk_full" if full else "error", printable(str(error)))
