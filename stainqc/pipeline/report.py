"""report.json: everything known about one slide."""

from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from stainqc.errors import StainQCError
from stainqc.geometry import Box, Region

from .declarations import MaskInfo
from .findings import Findings, Flag, Verdict

FORMAT = 1
REPORT_FILE = "report.json"
CORRECTED_FILE = "corrected.tiff"
OVERVIEW_FILE = "overview.jpg"
THUMBNAIL_FILE = "thumbnail.jpg"
ANNOTATIONS_FILE = "annotations.geojson"
EARLIER_FILE = "earlier-scan.jpg"
HOST_FILES = (
    REPORT_FILE,
    CORRECTED_FILE,
    OVERVIEW_FILE,
    THUMBNAIL_FILE,
    ANNOTATIONS_FILE,
    EARLIER_FILE,
)
# In the results folder itself, beside `slides`.
LOCK_FILE, HISTOQC_FOLDER = ".lock", "histoqc"


class State(StrEnum):
    WAITING = "waiting"
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    DAMAGED = "damaged"
    UNSUPPORTED = "unsupported"
    FAILED = "failed"


class Job(StrEnum):
    """The pieces of work on a slide. A render verifies the tiles as it goes."""

    JUDGE = "judge"
    VERIFY = "verify"
    RENDER = "render"


class SlideFacts(BaseModel):
    name: str
    path: str
    id: int | None = None
    source: str | None = None
    """The inbox or given folder that it came from."""
    folder: str | None = None
    """Its results, under `slides/`."""
    size_bytes: int | None = None
    format: str | None = None
    width: int | None = None
    height: int | None = None
    origin: tuple[int, int] = (0, 0)
    """Where the scanned bounds start on the file's canvas. All coordinates are from there."""
    levels: int | None = None
    magnification: float | None = None
    mpp: float | None = None
    mpp_xy: tuple[float, float] | None = None
    mpp_assumed: bool = False
    """The scale came from the settings, not from the file."""
    scanner: str | None = None
    """Its model and serial number, as far as the file states them."""
    scanned_at: datetime | None = None
    """As the file states it, or else when the file was last written."""

    @property
    def box(self) -> Box:
        return Box(0, 0, self.width or 0, self.height or 0)

    @classmethod
    def named(cls, path: Path) -> Self:
        return cls(name=printable(path.name), path=printable(str(path)))


class Identity(BaseModel):
    """What the lab calls a slide. It is patient data."""

    identifier: str | None = None
    """The same for every scan of one glass, and for no other."""
    case: str | None = None
    stain: str | None = None
    """In the lab's own words, such as PAS."""


class StageRecord(BaseModel):
    version: str
    model: str | None = None
    backend: str | None = None
    outcome: Literal["ok", "skipped", "failed"]
    cause: str | None = None
    """Why it was skipped or failed."""
    required: bool
    seconds: float = 0.0
    settings: dict[str, Any] = {}
    regions: dict[str, list[Region]] = {}
    parameters: dict[str, Any] = {}
    masks: dict[str, MaskInfo] = {}
    """Its masks as it declared them."""
    turned_off: bool = False
    """The settings had it skipped."""
    replaced_by: str | None = None


VerificationState = Literal["pending", "verified", "faulty", "failed", "skipped"]
CorrectedState = Literal["pending", "written", "unchanged", "skipped", "failed", "pruned"]


class Corrected(BaseModel):
    """Where the corrected slide stands."""

    state: CorrectedState
    cause: str | None = None
    corrections: list[str] = []
    seconds: float | None = None
    size_bytes: int | None = None
    fingerprint: str | None = None
    """Of all that the copy is made from, but for the file itself."""

    def moved_to(self, state: CorrectedState, cause: str | None = None) -> "Corrected":
        return Corrected(state=state, cause=cause, fingerprint=self.fingerprint)

    def switched_off(self) -> "Corrected":
        return self.moved_to("skipped", "Rendering is switched off.")


class Verification(BaseModel):
    """Whether every tile has been decoded, and the levels compared."""

    state: VerificationState
    cause: str | None = None
    seconds: float | None = None
    checksum: str | None = None
    """Of every byte of the slide's files, by which a later change is known."""

    def moved_to(self, state: VerificationState, cause: str | None = None) -> "Verification":
        return Verification(state=state, cause=cause, checksum=self.checksum)

    @property
    def is_done(self) -> bool:
        return self.state in ("verified", "faulty")


class DeliveryRecord(BaseModel):
    """Where one scan stands with one destination."""

    destination: str
    state: Literal["waiting", "failed", "delivered", "recalled"]
    """One that has `failed` is tried again."""
    cause: str | None = None
    name: str | None = None
    """Its path in the destination's folder, or the UID of its DICOM series."""
    delivered_at: datetime | None = None


class Report(BaseModel):
    format: int = FORMAT
    slide: SlideFacts
    identity: Identity | None = None
    """None unless the settings ask for it."""
    state: State
    verdict: Verdict | None = None
    """None unless the state is `done`."""
    reasons: list[str] = []
    flags: list[Flag] = []
    """The reasons again, each with its verdict, stage and region."""
    measurements: dict[str, float] = {}
    stages: dict[str, StageRecord] = {}
    judged_with: dict[str, dict[str, Any]] = {}
    """After `rejudge`: the settings that gave the verdict, for stages measured with others."""
    masks: list[str] = []
    files: list[str] = []
    """Further files that stages added to the folder."""
    verification: Verification = Verification(state="skipped")
    corrected: Corrected = Corrected(state="skipped")
    released: bool = False
    deliveries: list[DeliveryRecord] = []
    """Oldest first, earlier scans' included."""
    measuring_fingerprint: str | None = None
    fingerprint: str | None = None
    """Of all that the verdict depends on."""
    seconds: float = 0.0
    finished_at: datetime | None = Field(default_factory=lambda: datetime.now(UTC))

    @classmethod
    def unjudged(cls, path: Path, state: State, reason: str) -> Self:
        """The report of a slide that ended without a verdict."""
        return cls(slide=SlideFacts.named(path), state=state, reasons=[printable(reason)])

    @classmethod
    def load(cls, folder: Path) -> Self:
        report = cls.model_validate_json((folder / REPORT_FILE).read_bytes())
        if report.format > FORMAT:
            raise StainQCError(f"{folder} was written by a newer stainqc (format {report.format}).")
        return report

    def save(self, folder: Path) -> None:
        (folder / REPORT_FILE).write_text(self.model_dump_json(indent=2) + "\n", "utf-8")

    def measurements_with_aliases(self) -> dict[str, float]:
        """A stage that runs in another's place has its measurements under that name as well."""
        aliases = {
            f"{stage}.{name}": value
            for stage, record in self.stages.items()
            if record.replaced_by and record.replaced_by in self.stages
            for name, value in self.findings(record.replaced_by).measurements.items()
        }
        return self.measurements | aliases

    def findings(self, stage: str) -> Findings:
        """A stage's findings, less its masks and arrays."""
        prefix = f"{stage}."
        measurements = {
            name.removeprefix(prefix): value
            for name, value in self.measurements.items()
            if name.startswith(prefix)
        }
        return Findings(measurements, self.stages[stage].regions, self.stages[stage].parameters)


def printable(text: str) -> str:
    """Writes a file name's bytes that are not UTF-8 as escapes, which JSON and SQL can hold."""
    return (
        text.encode("utf-8", "surrogateescape")
        .decode("utf-8", "backslashreplace")
        .replace("\0", "\\x00")
    )
