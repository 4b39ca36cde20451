"""What is known of deliveries, for the report, the page, `status` and the metrics."""

import os
from collections.abc import Collection, Iterable

from pydantic import BaseModel
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from stainqc.pipeline.report import DeliveryRecord, printable

from .models import DELIVERED, RECALLED, UNDELIVERED, Delivery, Destination, Slide, now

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


def record_of(delivery: Delivery) -> DeliveryRecord:
    state = delivery.state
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
    return DestinationStatus(
        delivered=states.get(DELIVERED, 0),
        recalled=states.get(RECALLED, 0),
        waiting=sum(states.get(state, 0) for state in UNDELIVERED),
        failed=failed,
        oldest_seconds=max((now() - (oldest or now())).total_seconds(), 0),
        fault=destination.fault if destination else None,
        causes=dict(session.execute(causes.order_by(count.desc()).limit(5)).all()),
    )
