"""All that has happened to a slide: the machine's results and faults, and people's decisions."""

from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from .models import Attempt, Decision, Event, Result, Slide
from .results import is_new_scan, report_of

DECISION_WORDS = {
    "accept": "accepted",
    "rescan": "asked for a rescan",
    "retry": "asked for a retry",
    "link": "linked a rescan",
    "wrong": "marked a finding as wrong",
    "note": "left a note",
}
_EVENTS = {"delivered": "delivered to {}", "recalled": "recalled from {}"}


class Entry(BaseModel):
    at: datetime
    what: str
    by: str | None = None
    """The person; None for the machine."""
    note: str = ""
    decision_id: int | None = None
    """What to undo, while a person's decision is in force."""


def history_of(session: Session, slide: Slide) -> list[Entry]:
    """Oldest first."""
    entries, earlier = list[Entry](), None
    for result in session.scalars(select(Result).filter_by(slide_id=slide.id).order_by(Result.id)):
        report = report_of(result)
        scan = "new scan: " if earlier and is_new_scan(earlier, result) else ""
        what, earlier = f"{scan}{report.verdict or report.state}", result
        entries.append(Entry(at=result.recorded_at, what=what, note=" ".join(report.reasons)))
    faults = select(Attempt).filter_by(slide_id=slide.id).where(Attempt.cause.is_not(None))
    entries += [
        Entry(at=attempt.started_at, what=f"{attempt.job} attempt ended", note=attempt.cause or "")
        for attempt in session.scalars(faults)
    ]
    for made in session.scalars(select(Decision).filter_by(slide_id=slide.id)):
        entries += entries_of(made)
    for event in session.scalars(select(Event).filter_by(slide_id=slide.id).order_by(Event.id)):
        what = _EVENTS.get(event.kind, event.kind).format(event.destination)
        entries.append(Entry(at=event.at, what=what, note=event.note))
    return sorted(entries, key=lambda entry: entry.at)


def entries_of(made: Decision) -> list[Entry]:
    """The decision, and its undoing if there was one."""
    what, note = DECISION_WORDS[made.kind], "\n".join(filter(None, (made.reason, made.note)))
    entry = Entry(at=made.made_at, what=what, by=made.person, note=note)
    if made.undone_at is None:
        return [entry.model_copy(update={"decision_id": made.id})]
    return [entry, Entry(at=made.undone_at, what=f"undid “{what}”", by=made.undone_by)]
