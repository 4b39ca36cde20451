"""The database's tables. Any change here needs a migration."""

import unicodedata
from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    DateTime,
    Double,
    ForeignKey,
    Index,
    MetaData,
    TypeDecorator,
    UniqueConstraint,
    case,
    event,
    inspect,
    text,
)
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

# An id is never given twice, because messages and links carry it.
_FRESH_IDS = {"sqlite_autoincrement": True}
_HELD_UP = text("obstacle IS NOT NULL")
_CHANGED = text("changed_at IS NOT NULL")


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: object) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: object) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {datetime: UtcTime, float: Double, dict[str, Any]: JSON}


def _owned_by(table: str, **options: Any) -> Mapped[int]:
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


class Source(Base):
    """An inbox, or a folder that was given to `run`."""

    __tablename__ = "sources"
    __table_args__ = (_FRESH_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    root: Mapped[bytes] = mapped_column(index=True)
    """Bytes, like `Slide.path`, because a file's name need not be text."""
    named: Mapped[bool] = mapped_column(default=False)
    """Whether the settings gave its name. Otherwise it is its folder's."""
    prefixed: Mapped[bool] = mapped_column(default=False)
    """Whether its name comes first in new slides' folders."""
    place: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    """The mount point and inode that an inbox last had."""

    @property
    def inbox(self) -> str | None:
        """Its table in the settings, if it has one."""
        return self.name if self.named else None


class Slide(Base):
    """One slide's place in the queue, with a summary of its current result."""

    __tablename__ = "slides"
    __table_args__ = (
        UniqueConstraint("source_id", "path"),
        Index(None, "state", "due_at"),
        Index(None, "verification", "due_at"),
        Index(None, "corrected", "due_at"),
        Index("ix_slides_obstacle", "obstacle", sqlite_where=_HELD_UP, postgresql_where=_HELD_UP),
        Index(
            "ix_slides_changed_at", "changed_at", sqlite_where=_CHANGED, postgresql_where=_CHANGED
        ),
        Index(None, "source_id", "state", "verdict"),
        Index(None, "source_id", "finished_at"),
        Index(None, "source_id", "scanned_at"),
        Index(None, "scanner", "scanned_at"),
        Index(None, "urgency", "arrived_at", "id"),
        _FRESH_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    source_id: Mapped[int] = mapped_column(ForeignKey("sources.id"))
    path: Mapped[bytes]
    name: Mapped[str]
    """The path as text."""
    search_key: Mapped[str | None]
    """What a search looks through."""
    folder: Mapped[str | None]
    folder_key: Mapped[str | None] = mapped_column(unique=True)
    """The folder without case, as some file systems compare it."""

    stamp: Mapped[str | None]
    """None while the files are changing or gone."""
    checked_stamp: Mapped[str | None]
    """The stamp at which its content was last known to be what was judged."""
    signature: Mapped[str | None] = mapped_column(index=True)
    edits: Mapped[str] = mapped_column(default="")
    size_bytes: Mapped[int] = mapped_column(BigInteger, default=0)

    identifier: Mapped[str | None] = mapped_column(index=True)
    case: Mapped[str | None] = mapped_column(index=True)
    stain: Mapped[str | None]
    stated: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    """The parts of its identity that the lab gave outright, as in a manifest."""
    scanner: Mapped[str | None]
    """As the file states it, or else the source's name. None until it has a result."""
    scanned_at: Mapped[datetime | None]

    state: Mapped[str] = mapped_column(default="waiting")
    verdict: Mapped[str | None]
    reason: Mapped[str | None]
    verification: Mapped[str | None]
    corrected: Mapped[str | None]
    decision: Mapped[str | None]
    rescanned_as: Mapped[int | None] = mapped_column(
        ForeignKey("slides.id", ondelete="SET NULL"), index=True
    )
    urgency: Mapped[int]
    gate: Mapped[str | None] = mapped_column(index=True)
    """See `gate_of`."""
    changed_at: Mapped[datetime | None]
    """Set while a change has yet to reach its events, its deliveries and its report."""

    batch: Mapped[str | None] = mapped_column(index=True)
    """The `run` that last asked for it."""
    asked: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """That run's `mpp`, `stages` and `render`, which a retry keeps."""
    failures: Mapped[int] = mapped_column(default=0)
    obstacle: Mapped[str | None]
    """The fault of the machine that its work waits for."""
    arrived_at: Mapped[datetime] = mapped_column(default=now)
    retried_at: Mapped[datetime | None]
    quiet_at: Mapped[datetime | None]
    due_at: Mapped[datetime | None]
    """When its next job may start. None if it has none."""
    finished_at: Mapped[datetime | None]

    source: Mapped[Source] = relationship(lazy="joined", innerjoin=True)

    @hybrid_property
    def waits_since(self) -> datetime:
        """A retry starts the wait for a verdict again, but is no new arrival."""
        return max(self.arrived_at, self.retried_at or self.arrived_at)

    @waits_since.inplace.expression
    @classmethod
    def _waits_since(cls) -> ColumnElement[datetime]:
        return case((cls.retried_at > cls.arrived_at, cls.retried_at), else_=cls.arrived_at)


IN_PROGRESS = ("running", "queued", "waiting")
VERIFYING, RENDERING = "verifying", "rendering"
"""The `verification` and the `corrected` of a slide while a worker is at it."""
UNFINISHED, WANTS_A_PERSON = 2, 3
TO_RESCAN = (1, 7)
"""The urgencies of slides whose rescan a person, or the verdict, asks for."""
_URGENCIES = {"rescan": 7, "damaged": 6, "failed": 6, "review": 4, "unsupported": WANTS_A_PERSON}
_URGENCIES |= dict.fromkeys(IN_PROGRESS, UNFINISHED)


@event.listens_for(Slide, "before_insert")
@event.listens_for(Slide, "before_update")
def _rank(_mapper: object, _connection: object, slide: Slide) -> None:
    """The worklist's order is stored, so that an index can serve it."""
    if slide.rescanned_as or slide.decision == "accept":
        slide.urgency = 0
    elif slide.decision == "rescan":
        slide.urgency = 1
    else:
        slide.urgency = _URGENCIES.get(slide.verdict or slide.state or "waiting", 0)


def folded(words: str) -> str:
    """Without letter case, and alike however an accent was typed."""
    return unicodedata.normalize("NFKC", words).casefold()


@event.listens_for(Slide, "before_insert")
@event.listens_for(Slide, "before_update")
def _index(_mapper: object, _connection: object, slide: Slide) -> None:
    slide.search_key = folded("\n".join(filter(None, (slide.name, slide.identifier, slide.case))))


RELEASED, HELD = "released", "held"
_BEAR_ON_THE_GATE = ("gate", "finished_at", "verification", "rescanned_as")


def gate_of(slide: Slide) -> str | None:
    """Released or held. None while it is being judged, or its pass awaits verification."""
    if slide.finished_at is None:
        return None
    if slide.rescanned_as or slide.decision == "rescan":
        return HELD
    if slide.decision == "accept":
        return RELEASED
    if slide.verdict != "pass":
        return HELD
    return RELEASED if slide.verification == "verified" else None


@event.listens_for(Slide, "before_insert")
@event.listens_for(Slide, "before_update")
def _set_gate(_mapper: object, _connection: object, slide: Slide) -> None:
    """Here, so that no change is missed, whoever makes it."""
    slide.gate, columns = gate_of(slide), inspect(slide).attrs
    if slide.finished_at and any(columns[name].history.has_changes() for name in _BEAR_ON_THE_GATE):
        slide.changed_at = now()


class Attempt(Base):
    """One job given to a worker, with its timing and throughput."""

    __tablename__ = "attempts"
    __table_args__ = (_FRESH_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = _owned_by("slides", index=True)
    job: Mapped[str]
    started_at: Mapped[datetime] = mapped_column(default=now)
    finished_at: Mapped[datetime | None] = mapped_column(index=True)
    outcome: Mapped[str | None]
    cause: Mapped[str | None]
    pixels: Mapped[int] = mapped_column(BigInteger, default=0)
    bytes_read: Mapped[int] = mapped_column(BigInteger, default=0)
    bytes_written: Mapped[int] = mapped_column(BigInteger, default=0)


class Result(Base):
    """A report. Earlier ones are the slide's history."""

    __tablename__ = "results"
    __table_args__ = (
        Index(
            "uq_results_current",
            "slide_id",
            unique=True,
            sqlite_where=text("is_current = 1"),
            postgresql_where=text("is_current"),
        ),
        _FRESH_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = _owned_by("slides", index=True)
    is_current: Mapped[bool] = mapped_column(default=True)
    signature: Mapped[str | None]
    """None once the files are known to have changed in spite of it."""
    content: Mapped[str | None]
    """The signature without the files' times."""
    edits: Mapped[str] = mapped_column(default="")
    recorded_at: Mapped[datetime] = mapped_column(default=now)
    report: Mapped[dict[str, Any]]


class ScanRecord(Base):
    """One of the scans that a slide has had, as reports count it."""

    __tablename__ = "scans"
    __table_args__ = (
        UniqueConstraint("slide_id", "number"),
        # It holds all that a report reads, in the order in which that is summed.
        Index(
            "ix_scans_report",
            *("scanner", "day", "scanned_at", "source_id", "slide_id", "number", "standing"),
            *("causes", "verdict_ms", "release_ms", "haematoxylin", "eosin"),
        ),
    )
    BETWEEN_CAUSES: ClassVar = "\n"

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = _owned_by("slides")
    number: Mapped[int]
    """From 1. A rescan under the same name has the next."""
    source_id: Mapped[int]
    scanner: Mapped[str]
    scanned_at: Mapped[datetime]
    day: Mapped[date]
    """Of scanning, by the lab's clock."""
    arrived_at: Mapped[datetime | None]
    """None for a scan that was stored before releases were timed."""
    standing: Mapped[str]
    """The verdict, or the state if it has none."""
    causes: Mapped[str | None]
    verdict_ms: Mapped[int | None] = mapped_column(BigInteger)
    """From its arrival, like `release_ms`."""
    release_ms: Mapped[int | None] = mapped_column(BigInteger)
    haematoxylin: Mapped[float | None]
    eosin: Mapped[float | None]

    @classmethod
    def joined(cls, causes: Iterable[str]) -> str | None:
        return cls.BETWEEN_CAUSES.join(causes) or None

    @classmethod
    def split(cls, causes: str | None) -> list[str]:
        return causes.split(cls.BETWEEN_CAUSES) if causes else []


class StageResult(Base):
    __tablename__ = "stage_results"

    result_id: Mapped[int] = _owned_by("results", primary_key=True)
    stage: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[str]
    model: Mapped[str | None]
    backend: Mapped[str | None]
    outcome: Mapped[str]
    seconds: Mapped[float]


class Measurement(Base):
    __tablename__ = "measurements"
    __table_args__ = ({"sqlite_with_rowid": False},)

    result_id: Mapped[int] = _owned_by("results", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[float]


class Decision(Base):
    """What a person made of a result. It never changes the verdict."""

    __tablename__ = "decisions"

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = _owned_by("slides", index=True)
    result_id: Mapped[int | None] = mapped_column(
        ForeignKey("results.id", ondelete="CASCADE"), index=True
    )
    kind: Mapped[str]
    """accept, rescan, retry, link, or wrong, which marks one finding as untrue."""
    person: Mapped[str]
    note: Mapped[str]
    made_at: Mapped[datetime] = mapped_column(default=now)
    undone_at: Mapped[datetime | None]
    undone_by: Mapped[str | None]
    stage: Mapped[str | None]
    """With `reason`, the flag that was marked as wrong."""
    reason: Mapped[str | None]


class Request(Base):
    """Work that a command or the page leaves for whoever holds the lock."""

    __tablename__ = "requests"
    __table_args__ = (_FRESH_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = _owned_by("slides", index=True)
    kind: Mapped[str]
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)


class Notification(Base):
    """A message, or a call of a plugin's hook, that has not been taken yet."""

    __tablename__ = "notifications"

    id: Mapped[int] = mapped_column(primary_key=True)
    result_id: Mapped[int] = _owned_by("results", index=True)
    target: Mapped[str]
    """A digest of the URL, which holds a secret, or the name of the plugin."""
    topic: Mapped[str | None]
    """None for a message about the verdict. Otherwise `recall`, or the name of the hook."""
    details: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    standing: Mapped[str | None]
    """What it says of the slide. None means the result's own verdict or state."""
    tries: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime] = mapped_column(default=now, index=True)


WAITING, STAGED, DELIVERED, RECALLED = "waiting", "staged", "delivered", "recalled"
UNDELIVERED = (WAITING, STAGED)


class Event(Base):
    """A scan was released, held, delivered or recalled."""

    __tablename__ = "events"
    __table_args__ = (Index(None, "kind", "at"), _FRESH_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = _owned_by("slides", index=True)
    result_id: Mapped[int] = _owned_by("results", index=True)
    kind: Mapped[str]
    destination: Mapped[str | None]
    note: Mapped[str] = mapped_column(default="")
    at: Mapped[datetime] = mapped_column(default=now)


class Destination(Base):
    """What is remembered of a `[deliver.NAME]` table."""

    __tablename__ = "destinations"

    name: Mapped[str] = mapped_column(primary_key=True)
    gate: Mapped[str]
    """Its `when`."""
    added_at: Mapped[datetime] = mapped_column(default=now)
    in_use: Mapped[bool] = mapped_column(default=True)
    """Whether it was in the settings of the last `watch` or `run`."""
    token: Mapped[str]
    """Marks its unfinished copies, since other results may be delivered to the same folder."""
    mount_point: Mapped[bytes | None]
    """Where its folder was last mounted."""
    fault: Mapped[str | None]
    """Why it took nothing when it was last tried."""


class Delivery(Base):
    """One scan on its way to one destination, or the record that it went there."""

    __tablename__ = "deliveries"
    __table_args__ = (
        Index(None, "destination", "state"),
        Index(None, "destination", "name"),
        _FRESH_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = _owned_by("slides", index=True)
    result_id: Mapped[int] = _owned_by("results", index=True)
    """A result of the scan."""
    destination: Mapped[str]
    gate: Mapped[str]
    """Whether it goes as a released slide or as a held one."""
    state: Mapped[str] = mapped_column(default=WAITING)
    """Once it is `staged`, a whole copy is ready, and may have been handed over."""
    token: Mapped[str]
    """Names its unfinished copy, and gives its DICOM UIDs."""
    name: Mapped[bytes | None]
    """Its path in the folder, or its series' UID."""
    size_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    tries: Mapped[int] = mapped_column(default=0)
    cause: Mapped[str | None]
    """Why the last try failed, or why it was recalled."""
    queued_at: Mapped[datetime] = mapped_column(default=now)
    due_at: Mapped[datetime] = mapped_column(default=now)
    delivered_at: Mapped[datetime | None]


class Forgotten(Base):
    """Keeps a forgotten slide that is still in its inbox from being taken again."""

    __tablename__ = "forgotten"

    digest: Mapped[str] = mapped_column(primary_key=True)


class OwningFolder(Base):
    """The one results folder of a database that is kept outside it."""

    __tablename__ = "results_folder"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    token: Mapped[str]
    root: Mapped[bytes]
