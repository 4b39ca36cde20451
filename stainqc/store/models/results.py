"""What the machine has done to each slide, and what it found."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Any, ClassVar

from sqlalchemy import BigInteger, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column

from .base import FRESH_IDS, Base, now, owned_by


class Attempt(Base):
    """One job given to a worker, with its timing and throughput."""

    __tablename__ = "attempts"
    __table_args__ = (FRESH_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = owned_by("slides", index=True)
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
        FRESH_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = owned_by("slides", index=True)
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
    slide_id: Mapped[int] = owned_by("slides")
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

    result_id: Mapped[int] = owned_by("results", primary_key=True)
    stage: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[str]
    model: Mapped[str | None]
    backend: Mapped[str | None]
    outcome: Mapped[str]
    seconds: Mapped[float]


class Measurement(Base):
    __tablename__ = "measurements"
    __table_args__ = ({"sqlite_with_rowid": False},)

    result_id: Mapped[int] = owned_by("results", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[float]
