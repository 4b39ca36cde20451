"""What the daemon tells a worker, and what comes back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from stainqc.errors import BackendError, StainQCError, StaleFindings
from stainqc.ingest.edits import JudgedScan
from stainqc.machine_faults import DISK_FULL, machine_fault
from stainqc.pipeline.report import Identity, Job, Report, printable
from stainqc.settings import Settings

Ending = Literal[
    "ok",
    # These are not the slide's fault, so they cost it no attempt.
    "changed",
    "gone",
    "replaced",
    "stale",
    "interrupted",
    "disk_full",
    "unavailable",
    "killed",
    # These do.
    "error",
    "crashed",
    "deadline",
    "memory",
]
FAULTS: tuple[Ending, ...] = ("error", "crashed", "deadline", "memory")
MACHINE_FAULTS: tuple[Ending, ...] = ("disk_full", "unavailable", "killed")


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
    stamp: str | None
    """The slide's when the order was given."""
    report: Report | None
    """The slide's result, for the jobs that follow the verdict."""
    verifies: bool
    earlier_scans: tuple[JudgedScan, ...]
    """For judging a slide that has sidecars."""
    settings: Settings
    judged: Path
    """The slide's published folder, which a render reads."""
    work: Path
    """The only place where the worker writes."""
    threads: int
    deadline_seconds: float
    memory_bytes: int
    stated: Identity | None = None


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    cause: str | None = None
    report: Report | None = None
    made: Path | None = None
    signature: str | None = None
    content: str | None = None

    @classmethod
    def of_error(cls, error: Exception) -> "Outcome":
        match machine_fault(error):
            case OSError(errno=code) as fault:
                ending: Ending = "disk_full" if code in DISK_FULL else "unavailable"
                return cls(ending, _without_private_folder(fault))
            case BackendError() as fault:
                return cls("unavailable", printable(str(fault)).rstrip("."))
        match error:
            case StaleFindings():
                return cls("stale", str(error))
            case MemoryError():
                return cls("memory", "the worker ran out of memory")
            case OSError() | StainQCError():
                return cls("error", printable(str(error)).rstrip("."))
        return cls("error", printable(f"{type(error).__name__}: {error}"))


def _without_private_folder(fault: OSError) -> str:
    """A job's folder is another each time, and its name would only hide that the cause is one."""
    place = printable(str(fault.filename2 or fault.filename or "")).partition("/.work")[0]
    return f"{fault.strerror}: {place}" if place else str(fault.strerror)
