"""What people decide and ask for, and what they are told."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from .base import FRESH_IDS, Base, now, owned_by


class Decision(Base):
    """What a person made of a result. It never changes the verdict."""

    __tablename__ = "decisions"

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = owned_by("slides", index=True)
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
    __table_args__ = (FRESH_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = owned_by("slides", index=True)
    kind: Mapped[str]
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)


class Notification(Base):
    """A message, or a call of a plugin's hook, that has not been taken yet."""

    __tablename__ = "notifications"

    id: Mapped[int] = mapped_column(primary_key=True)
    result_id: Mapped[int] = owned_by("results", index=True)
    target: Mapped[str]
    """A digest of the URL, which holds a secret, or the name of the plugin."""
    topic: Mapped[str | None]
    """None for a message about the verdict. Otherwise `recall`, or the name of the hook."""
    details: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    standing: Mapped[str | None]
    """What it says of the slide. None means the result's own verdict or state."""
    tries: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime] = mapped_column(default=now, index=True)
