"""When slides were released, held, delivered and recalled."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from .models import HELD, RELEASED, Event, Result, Slide
from .results import has_same_files


def last_at_gate(session: Session, slide: Slide) -> Event | None:
    """The slide's latest release or hold."""
    at_gate = select(Event).filter_by(slide_id=slide.id).where(Event.kind.in_((RELEASED, HELD)))
    return session.scalar(at_gate.order_by(Event.id.desc()).limit(1))


def is_same_scan(one: Result, other: Result) -> bool:
    """For any two results of a slide. Their checksums tell apart files with the same samples."""
    checksums = {each.report.get("verification", {}).get("checksum") for each in (one, other)}
    return has_same_files(one, other) and len(checksums - {None}) < 2
