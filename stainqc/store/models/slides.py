"""Where slides come from, and where each one stands."""

import unicodedata
from datetime import datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    ForeignKey,
    Index,
    UniqueConstraint,
    case,
    event,
    inspect,
    text,
)
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import Mapped, mapped_column, relationship

from .base import FRESH_IDS, Base, now

_HELD_UP = text("obstacle IS NOT NULL")
_CHANGED = text("changed_at IS NOT NULL")


class Source(Base):
    """An inbox, or a folder that was given to `run`."""

    __tablename__ = "sources"
    __table_args__ = (FRESH_IDS,)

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
        FRESH_IDS,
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
