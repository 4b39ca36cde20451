"""What is known of deliveries, for the report, the page, `status` and the metrics."""

import os
from collections.abc import Collection, Iterable
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session

from stainqc.pipeline.report import DeliveryRecord, printable

from .models import (
    DELIVERED,
    HELD,
    RECALLED,
    RELEASED,
    UNDELIVERED,
    Delivery,
    Destination,
    Slide,
    now,
)

_MOST_CAUSES = 5
_OWN_SLIDE = Slide.id == Delivery.slide_id
_FAILED = Delivery.state.in_(UNDELIVERED) & Delivery.cause.is_not(None)


class DestinationStatus(BaseModel):
    delivered: int = 0
    recalled: int = 0
    waiting: int = 0
    """Those that failed are among them, since they are tried again."""
    failed: int = 0
    oldest_seconds: float = 0
    fault: str | None = None
    """Why the destination takes nothing, if it does not."""
    causes: dict[str, int] = {}
    """The commonest reasons for which slides failed."""

    @property
    def by_state(self) -> dict[str, int]:
        """Each delivery once, by its `DeliveryRecord`'s state."""
        counts = self.model_dump(include={"delivered", "recalled", "failed"})
        return counts | {"waiting": self.waiting - self.failed}


def record_of(delivery: Delivery) -> DeliveryRecord:
    state: Any = delivery.state
    if state in UNDELIVERED:
        state = "failed" if delivery.cause else "waiting"
    arrived = delivery.delivered_at and delivery.name
    return DeliveryRecord(
        destination=delivery.destination,
        state=state,
        cause=delivery.cause,
        name=printable(os.fsdecode(arrived)) if arrived else None,
        delivered_at=delivery.delivered_at,
    )


def deliveries_of(session: Session, slide_ids: Iterable[int]) -> dict[int, list[DeliveryRecord]]:
    """Oldest first, earlier scans' included. Every slide that is asked for has a list."""
    found: dict[int, list[DeliveryRecord]] = {slide_id: [] for slide_id in slide_ids}
    rows = select(Delivery).where(Delivery.slide_id.in_(found)).order_by(Delivery.id)
    for delivery in session.scalars(rows):
        found[delivery.slide_id].append(record_of(delivery))
    return found


def has_delivery(state: str) -> ColumnElement[bool]:
    """A condition on slides. `state` is a `DeliveryRecord`'s."""
    waiting = Delivery.state.in_(UNDELIVERED) & Delivery.cause.is_(None)
    condition = {"failed": _FAILED, "waiting": waiting}.get(state, Delivery.state == state)
    return Slide.id.in_(select(Delivery.slide_id).where(condition))


def awaited_by(names: Collection[str]) -> Select[int]:
    """The IDs of the slides that have yet to go to these destinations."""
    undelivered = select(Delivery.slide_id).where(Delivery.state.in_(UNDELIVERED))
    return undelivered.where(Delivery.destination.in_(names))


def undelivered_in(
    session: Session, batch: str | None, names: Collection[str]
) -> list[tuple[str, str, int]]:
    """What a `run` leaves undelivered: the destination, the cause and the number of slides."""
    cause = func.coalesce(Destination.fault, Delivery.cause)
    left = awaited_by(names).with_only_columns(Delivery.destination, cause, func.count())
    left = left.join(Destination, Destination.name == Delivery.destination).join(Slide, _OWN_SLIDE)
    grouped = left.where(Slide.batch == batch, cause.is_not(None)).group_by(
        Delivery.destination, cause
    )
    return [(name, why, count) for name, why, count in session.execute(grouped)]


def count_at_gate(session: Session) -> dict[str, int]:
    """How many slides are released, and how many held."""
    counted = select(func.count(Slide.id))
    return {gate: session.scalar(counted.filter_by(gate=gate)) or 0 for gate in (RELEASED, HELD)}


def destination_statuses(
    session: Session, names: Collection[str] | None = None
) -> dict[str, DestinationStatus]:
    """Of the destinations that are named, or else of those that were last in the settings."""
    known = {each.name: each for each in session.scalars(select(Destination).order_by("name"))}
    if names is None:
        names = [name for name, destination in known.items() if destination.in_use]
    return {name: _status(session, name, known.get(name)) for name in names}


def _status(session: Session, name: str, destination: Destination | None) -> DestinationStatus:
    own, count = Delivery.destination == name, func.count()
    states = dict(session.execute(select(Delivery.state, count).where(own).group_by("state")).all())
    undelivered = select(func.min(Delivery.queued_at), func.count(Delivery.cause))
    oldest, failed = session.execute(undelivered.where(own, Delivery.state.in_(UNDELIVERED))).one()
    causes = select(Delivery.cause, count).where(own, _FAILED).group_by(Delivery.cause)
    commonest = session.execute(causes.order_by(count.desc()).limit(_MOST_CAUSES))
    return DestinationStatus(
        delivered=states.get(DELIVERED, 0),
        recalled=states.get(RECALLED, 0),
        waiting=sum(states.get(state, 0) for state in UNDELIVERED),
        failed=failed,
        oldest_seconds=max((now() - (oldest or now())).total_seconds(), 0),
        fault=destination.fault if destination else None,
        causes={str(cause): slides for cause, slides in commonest},
    )
