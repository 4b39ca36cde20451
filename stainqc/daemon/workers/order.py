"""What the daemon tells a worker, and what comes back."""

import errno
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from stainqc.errors import StainQCError, StaleFindings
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
    def of_error(cls, error: Exception) -> "Outcome":
        match error:
            case StaleFindings():
                return cls("stale", str(error))
            case MemoryError():
                return cls("memory", "the worker ran out of memory")
            case OSError(errno=errno.ENOSPC | errno.EDQUOT):
                return cls("disk_full", printable(str(error)))
            case OSError() | StainQCError():
                return cls("error", printable(str(error)).rstrip("."))
        return cls("error", printable(f"{type(error).__name__}: {error}"))
