"""The deliveries that wait for one destination, and each step that one can take."""

import os
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, TypeAlias

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from stainqc.pipeline.report import Report

from .events import is_same_scan
from .models import (
    DELIVERED,
    RENDERING,
    STAGED,
    UNDELIVERED,
    VERIFYING,
    WAITING,
    Delivery,
    Destination,
    Event,
    Result,
    Slide,
    is_due,
    now,
)
from .results import current_result, report_of

Holder: TypeAlias = Literal["this slide", "another slide"] | None
"""Who has been given a name at the destination before."""
_LONGEST_PAUSE = timedelta(hours=6)


@dataclass(frozen=True)
class DueDelivery:
    """A delivery and its slide, as they were when a try began."""

    delivery: Delivery
    slide: Slide
    report: Report
    is_wanted: bool


def is_wanted(session: Session, delivery: Delivery, slide: Slide) -> bool:
    """Whether its scan is the slide's own, and stands as the destination wants it."""
    result = current_result(session, slide)
    if result is None or slide.gate != delivery.gate or slide.rescanned_as:
        return False
    return is_same_scan(session.get_one(Result, delivery.result_id), result)


@dataclass(frozen=True)
class DeliveryQueue:
    destination: str
    needs_corrected: bool
    batch: str | None
    """A `run` delivers only its own slides, and tries each once."""

    def has_due(self, session: Session) -> bool:
        return session.scalar(self._due().with_only_columns(Delivery.id).limit(1)) is not None

    def next(self, session: Session) -> DueDelivery | None:
        """The newest first, so that a backlog delays no new slide, and failures last."""
        in_turn = self._due().order_by(Delivery.tries, Delivery.due_at.desc())
        if (delivery := session.scalar(in_turn.limit(1))) is None:
            return None
        slide = session.get(Slide, delivery.slide_id)
        if not (slide and (result := current_result(session, slide))):
            return None  # just forgotten
        return DueDelivery(delivery, slide, report_of(result), is_wanted(session, delivery, slide))

    def holder_of(self, session: Session, due: DueDelivery, name: bytes) -> Holder:
        named = select(Delivery).filter_by(destination=self.destination, name=name)
        others = session.scalars(named.where(Delivery.id != due.delivery.id)).all()
        if any(each.slide_id != due.slide.id or each.state == STAGED for each in others):
            return "another slide"
        return "this slide" if others else None

    def staged_tokens(self, session: Session) -> list[str]:
        staged = select(Delivery.token).filter_by(destination=self.destination, state=STAGED)
        return list(session.scalars(staged))

    def stage(self, session: Session, due: DueDelivery, name: bytes, size_bytes: int) -> bool:
        """False if the slide was held, replaced or forgotten while its copy was made."""
        delivery, slide = _locked(session, due)
        if not (delivery and slide):
            return False
        if not is_wanted(session, delivery, slide):
            _mark_changed(slide)
            return False
        delivery.state, delivery.name, delivery.size_bytes = STAGED, name, size_bytes
        return True

    def unstage(self, session: Session, due: DueDelivery) -> None:
        delivery, slide = _locked(session, due)
        if delivery and slide:
            delivery.state, delivery.name = WAITING, None
            _mark_changed(slide)

    def finish(self, session: Session, due: DueDelivery, name: bytes | None) -> None:
        delivery, slide = _locked(session, due)
        if delivery and slide:
            delivery.state, delivery.cause, delivery.delivered_at = DELIVERED, None, now()
            delivery.name = name or delivery.name
            session.add(event_of(delivery))
            _mark_changed(slide)

    def fail(self, session: Session, due: DueDelivery, cause: str, pause: timedelta) -> None:
        delivery, slide = _locked(session, due)
        if delivery and slide:
            if cause != delivery.cause:
                _mark_changed(slide)
            delivery.cause, delivery.tries = cause, delivery.tries + 1
            delivery.due_at = now() + min(pause, _LONGEST_PAUSE)

    def note_destination(self, session: Session, fault: str | None, mount: str | None) -> None:
        destination = session.get_one(Destination, self.destination)
        destination.fault, destination.mount_point = fault, os.fsencode(mount) if mount else None

    def _due(self) -> Select[Delivery]:
        # A file that was touched is checked again before it may go.
        touched = Slide.stamp.is_distinct_from(Slide.checked_stamp)
        rechecked = touched & Slide.verification.in_(("pending", VERIFYING))
        ready = (Slide.gate == Delivery.gate) & Slide.changed_at.is_(None) & ~rechecked
        if self.needs_corrected:
            ready &= Slide.corrected.not_in(("pending", RENDERING))
        due = is_due(Delivery.due_at, _LONGEST_PAUSE)
        query = select(Delivery).join(Slide, Slide.id == Delivery.slide_id)
        query = query.where(Delivery.destination == self.destination, (Delivery.tries == 0) | due)
        query = query.where(Delivery.state.in_(UNDELIVERED), ready | (Delivery.state == STAGED))
        return query.where(Slide.batch == self.batch, Delivery.tries == 0) if self.batch else query


def event_of(delivery: Delivery) -> Event:
    """That it has been delivered, or recalled."""
    return Event(
        slide_id=delivery.slide_id,
        result_id=delivery.result_id,
        kind=delivery.state,
        destination=delivery.destination,
        note=delivery.cause or "",
    )


def _locked(session: Session, due: DueDelivery) -> tuple[Delivery | None, Slide | None]:
    slide = session.get(Slide, due.slide.id, with_for_update={"of": Slide})
    return session.get(Delivery, due.delivery.id), slide


def _mark_changed(slide: Slide) -> None:
    slide.changed_at = slide.changed_at or now()
