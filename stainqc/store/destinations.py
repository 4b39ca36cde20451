"""The destinations that the settings name, and how far back each one reaches."""

import uuid
from collections.abc import Iterator, Mapping
from datetime import datetime, time

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from stainqc.settings import DeliverSettings

from .models import RECALLED, UNDELIVERED, Delivery, Destination, Event, Slide, now
from .queries import moment_of


def take_up_destinations(
    session: Session, tables: Mapping[str, DeliverSettings]
) -> Iterator[tuple[Destination, bool]]:
    """For the start of a `watch` or a `run`. Yields each destination, and whether it is new."""
    for destination in session.scalars(select(Destination)):
        destination.in_use, destination.fault = destination.name in tables, None
    for name, own in tables.items():
        known = session.get(Destination, name)
        destination = known or Destination(name=name, token=uuid.uuid4().hex)
        if is_new := destination.gate != own.when:
            destination.gate, destination.added_at = own.when, now()
        # The clock may have been set back, and must not keep new slides from it.
        destination.added_at = min(destination.added_at, now())
        session.add(destination)
        _catch_up(session, name, own, start_of(destination, own))
        yield destination, is_new


def start_of(destination: Destination, own: DeliverSettings) -> datetime:
    """It takes the slides that were released, or held, from this moment on."""
    return moment_of(own.since, time.min) if own.since else destination.added_at


def count_left_behind(session: Session, destination: Destination, own: DeliverSettings) -> int:
    later = select(Event.slide_id).filter_by(kind=own.when)
    later = later.where(Event.at >= start_of(destination, own))
    earlier = select(func.count()).where(Slide.gate == own.when, Slide.id.not_in(later))
    return session.scalar(earlier) or 0


def _catch_up(session: Session, name: str, own: DeliverSettings, start: datetime) -> None:
    """Whatever failed is due again, and slides that it has missed are looked at again."""
    undelivered = (
        update(Delivery).filter_by(destination=name).where(Delivery.state.in_(UNDELIVERED))
    )
    session.execute(undelivered.values(tries=0))
    served = select(Delivery.id).where(
        Delivery.destination == name,
        Delivery.slide_id == Event.slide_id,
        Delivery.state != RECALLED,
        (Delivery.queued_at >= Event.at) | (Delivery.result_id >= Event.result_id),
    )
    missed = select(Event.slide_id).filter_by(kind=own.when)
    missed = missed.where(Event.at >= start, ~served.exists())
    unmarked = Slide.gate == own.when, Slide.changed_at.is_(None), Slide.rescanned_as.is_(None)
    marking = update(Slide).where(*unmarked, Slide.id.in_(missed)).values(changed_at=now())
    session.execute(marking.execution_options(synchronize_session=False))
