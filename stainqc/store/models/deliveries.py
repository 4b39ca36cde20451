"""Releases, destinations and the slides that go to them."""

from datetime import datetime

from sqlalchemy import BigInteger, Index
from sqlalchemy.orm import Mapped, mapped_column

from .base import FRESH_IDS, Base, now, owned_by

WAITING, STAGED, DELIVERED, RECALLED = "waiting", "staged", "delivered", "recalled"
UNDELIVERED = (WAITING, STAGED)


class Event(Base):
    """A scan was released, held, delivered or recalled."""

    __tablename__ = "events"
    __table_args__ = (Index(None, "kind", "at"), FRESH_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = owned_by("slides", index=True)
    result_id: Mapped[int] = owned_by("results", index=True)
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
        FRESH_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = owned_by("slides", index=True)
    result_id: Mapped[int] = owned_by("results", index=True)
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
