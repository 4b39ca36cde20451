"""Carries out what follows when a slide is released or held: events, deliveries and recalls."""

import time
import uuid
from dataclasses import dataclass
from datetime import datetime

import structlog
from sqlalchemy import select
from sqlalchemy.orm import Session

from stainqc.settings import Settings
from stainqc.store.database import Database
from stainqc.store.deliveries import record_of
from stainqc.store.delivery_queue import event_of, is_wanted
from stainqc.store.destinations import start_of
from stainqc.store.events import is_same_scan, last_at_gate
from stainqc.store.models import (
    DELIVERED,
    HELD,
    RECALLED,
    RELEASED,
    WAITING,
    Delivery,
    Destination,
    Event,
    Result,
    Slide,
    gate_of,
)
from stainqc.store.outbox import replace_recall
from stainqc.store.results import current_result, publish_report, report_of

from .publisher import Publisher

log = structlog.get_logger()

# A long list is done in chunks, between which slides flow on and others can write.
_CHUNK, _CHUNK_SECONDS = 100, 0.25


def has_changes(session: Session) -> bool:
    return bool(session.scalar(select(Slide.id).where(Slide.changed_at.is_not(None)).limit(1)))


@dataclass
class Gate:
    database: Database
    publisher: Publisher
    settings: Settings
    batch: str | None = None
    """The slides that a `run` names are delivered, however long ago they were released."""
    is_behind: bool = False
    """Whether the last chunk left some."""

    def settle_chunk(self) -> bool:
        """Returns whether there was any change to carry out."""
        with self.database.reading() as session:
            if not has_changes(session):
                return False
        changed = select(Slide).where(Slide.changed_at.is_not(None)).with_for_update(of=Slide)
        with self.database.writing.begin() as session:
            # The newest first, so that a backlog does not delay a slide that was just released.
            slides = session.scalars(changed.order_by(Slide.changed_at.desc()).limit(_CHUNK))
            until = time.monotonic() + _CHUNK_SECONDS
            for slide in slides.all():
                self._settle(session, slide)
                if time.monotonic() > until:
                    break
            self.is_behind = has_changes(session)
        return True

    def _settle(self, session: Session, slide: Slide) -> None:
        at, slide.changed_at, slide.gate = slide.changed_at, None, gate_of(slide)
        result = current_result(session, slide)
        if not (at and result and slide.finished_at):
            return  # it is being judged, and changes again when that ends
        own = select(Delivery).filter_by(slide_id=slide.id).order_by(Delivery.id)
        deliveries = []
        for delivery in session.scalars(own).all():
            if delivery.state == WAITING and _is_withdrawn(session, delivery, slide, result):
                session.delete(delivery)
            else:
                deliveries.append(delivery)
        self._review_delivered(session, slide, result, deliveries)
        if slide.gate:
            event = self._event_at_gate(session, slide, result, at)
            deliveries += self._queue_deliveries(session, slide, result, event, deliveries)
        report = report_of(result)
        news = {
            "released": slide.gate == RELEASED,
            "deliveries": [record_of(delivery) for delivery in deliveries],
        }
        if (updated := report.model_copy(update=news)) != report:
            publish_report(self.publisher.results, slide, result, updated)

    def _event_at_gate(self, session: Session, slide: Slide, result: Result, at: datetime) -> Event:
        last = last_at_gate(session, slide)
        if last and last.kind == slide.gate and _is_of(session, last, result):
            return last
        event = Event(slide_id=slide.id, result_id=result.id, kind=slide.gate, at=at)
        session.add(event)
        if slide.gate == RELEASED:
            self.publisher.call_hooks(session, slide, "released")
        return event

    def _queue_deliveries(
        self, session: Session, slide: Slide, result: Result, event: Event, earlier: list[Delivery]
    ) -> list[Delivery]:
        added = []
        served = {each.destination for each in earlier if _is_of(session, each, result)}
        is_named = self.batch is not None and slide.batch == self.batch
        for name, own in self.settings.deliver.items():
            if own.when != slide.gate or name in served or slide.rescanned_as:
                continue
            destination = session.get(Destination, name)
            if destination and (is_named or event.at >= start_of(destination, own)):
                delivery = Delivery(
                    slide_id=slide.id,
                    result_id=result.id,
                    destination=name,
                    gate=own.when,
                    state=WAITING,
                    token=uuid.uuid4().hex,
                    due_at=event.at,
                )
                added.append(delivery)
        session.add_all(added)
        return added

    def _review_delivered(
        self, session: Session, slide: Slide, result: Result, deliveries: list[Delivery]
    ) -> None:
        """Recalls what should not have stayed, and takes a recall back once it is untrue."""
        changed = []
        for delivery in deliveries:
            if delivery.state == RECALLED and is_wanted(session, delivery, slide):
                delivery.state, delivery.cause = DELIVERED, None
                changed.append(delivery)
            elif delivery.state == DELIVERED and (
                cause := _recall(session, delivery, slide, result)
            ):
                delivery.state, delivery.cause = RECALLED, cause
                session.add(event_of(delivery))
                changed.append(delivery)
                about = {"slide_id": slide.id, "destination": delivery.destination}
                log.warning("a delivered slide is recalled", **about, cause=cause)
        for delivery in changed:
            replace_recall(session, delivery, self.publisher.notify)


def _is_of(session: Session, row: Event | Delivery, result: Result) -> bool:
    """Whether the row is about this result's scan."""
    return is_same_scan(session.get_one(Result, row.result_id), result)


def _is_withdrawn(session: Session, delivery: Delivery, slide: Slide, result: Result) -> bool:
    """One whose slide only awaits verification keeps its place."""
    if slide.gate is None:
        return not _is_of(session, delivery, result)
    return not is_wanted(session, delivery, slide)


def _recall(session: Session, delivery: Delivery, slide: Slide, result: Result) -> str | None:
    """Why a delivered slide must be recalled, if it must."""
    if delivery.gate != RELEASED:
        return None
    if slide.rescanned_as:
        return f"Its rescan, slide {slide.rescanned_as}, supersedes it."
    if result.content and not _is_of(session, delivery, result):
        return "A new scan under the same name supersedes it."
    if slide.gate != HELD:
        return None
    if slide.decision == "rescan":
        return "It is held, since a person asked for a rescan."
    return f"It is held now ({slide.verdict or slide.state})."
