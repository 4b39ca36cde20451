"""The destinations that the settings name, and how far back each one reaches."""

import uuid
from collections.abc import Iterator, Mapping
from datetime import datetime, time

from sqlalchemy import Select, func, select, update
from sqlalchemy.orm import Session

from stainqc.settings import DeliverSettings

from .models import RECALLED, RELEASED, UNDELIVERED, Delivery, Destination, Event, Slide, now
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
    earlier = select(Slide.id).filter_by(gate=own.when)
    earlier_only = earlier.except_(_at_gate_since(own, start_of(destination, own))).subquery()
    return session.scalar(select(func.count()).select_from(earlier_only)) or 0


def _at_gate_since(own: DeliverSettings, start: datetime) -> Select[int]:
    return select(Event.slide_id).filter_by(kind=own.when).where(Event.at >= start)


def _catch_up(session: Session, name: str, own: DeliverSettings, start: datetime) -> None:
    """Whatever failed is due again, and slides that it has missed are looked at again."""
    undelivered = (
        update(Delivery).filter_by(destination=name).where(Delivery.state.in_(UNDELIVERED))
    )
    session.execute(undelivered.values(tries=0))
    # A released scan that another replaces is recalled. A held one is not, so its time must tell.
    is_present = (Delivery.gate == RELEASED) | (Delivery.queued_at >= Slide.finished_at)
    served = select(Delivery.slide_id).join(Slide, Slide.id == Delivery.slide_id)
    served = served.where(Delivery.destination == name, Delivery.state != RECALLED, is_present)
    # Planners have answered NOT EXISTS and NOT IN with a search of all deliveries for each slide.
    missed = _at_gate_since(own, start).except_(served.correlate(None))
    unmarked = Slide.gate == own.when, Slide.changed_at.is_(None), Slide.rescanned_as.is_(None)
    marking = update(Slide).where(*unmarked, Slide.id.in_(missed)).values(changed_at=now())
    session.execute(marking.execution_options(synchronize_session=False))
