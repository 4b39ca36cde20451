"""The API's writes: what people decide."""

from collections.abc import Sequence
from typing import Annotated, Literal

import structlog
from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session

from stainqc.settings import Mpp
from stainqc.store import decisions
from stainqc.store.models import Decision, Slide
from stainqc.store.queries import find_slide

from .fields import Name, Note
from .site import TheSite, required_slide
from .views import Decided, Detail, decided, detail_of

log = structlog.get_logger()
router = APIRouter(prefix="/api", tags=["Deciding"])

MOST_AT_ONCE = 500
Kind = Literal["accept", "rescan", "retry"]
Id = Annotated[int, Field(ge=1, le=2**31 - 1)]
Version = Annotated[
    str | None, Field(description="The slide's, as it was seen. Any other is refused with 409.")
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Signed(Body):
    person: Name | None = None
    """Who is deciding. In a browser it is whoever has signed in."""

    def by(self, request: Request) -> str:
        if person := request.app.state.sessions.person_of(request) or self.person:
            return person
        raise HTTPException(422, "Sign in, or say who is deciding with `person`.")


class Noted(Signed):
    note: Note = ""


class NewDecision(Noted):
    kind: Kind
    version: Version = None
    result_id: int | None = None
    """Refuses if the result is newer, whatever people have decided."""
    mpp: Mpp | None = None
    """With a retry: micrometres a pixel, for a file that does not state them."""


class Seen(Body):
    id: Id
    version: Version = None


class NewDecisions(Noted):
    kind: Kind
    slides: list[Seen] = Field(min_length=1, max_length=MOST_AT_ONCE)


class NewLink(Noted):
    rescan: Name | Id
    """The rescan's name, or as a number its ID."""
    version: Version = None


class NewMark(Noted):
    reason: Note
    """One of the report's `reasons`, word for word."""


class NewNote(Signed):
    note: Note = Field(min_length=1)


class Withdrawn(Body):
    id: Id
    """The decision's."""
    slide_id: Id
    version: Version = None


class Undoing(Signed):
    decisions: list[Withdrawn] = Field(min_length=1, max_length=MOST_AT_ONCE)


@router.post("/slides/{slide_id}/decisions")
def decide(request: Request, site: TheSite, slide_id: int, made: NewDecision) -> Detail:
    """Accept the slide, ask for a rescan, or have it checked again. The verdict is kept."""
    person = made.by(request)
    with site.database.writing.begin() as session:
        slide = _as_seen(session, slide_id, made.version)
        decision = decisions.decide(
            session, slide, made.kind, person, made.note, made.result_id, made.mpp
        )
        detail = detail_of(site, session, slide)
    _log("decided", person, [(decision, slide)])
    return detail


@router.post("/decisions")
def decide_several(request: Request, site: TheSite, made: NewDecisions) -> list[Decided]:
    """Make one decision on several slides. If any is refused, none is recorded."""
    person = made.by(request)
    with site.database.writing.begin() as session:
        # Locks are taken in one order, so that two people cannot wait for each other.
        seen = sorted({each.id: each.version for each in made.slides}.items())
        slides = [_as_seen(session, *each) for each in seen]
        done = [
            (decisions.decide(session, one, made.kind, person, made.note), one) for one in slides
        ]
        answer = decided(session, done)
    _log("decided", person, done)
    return answer


@router.post("/decisions/undo")
def undo(request: Request, site: TheSite, undoing: Undoing) -> list[Decided]:
    """Withdraw decisions, links, marks or notes, all or none. They stay in the history."""
    person, done = undoing.by(request), []
    with site.database.writing.begin() as session:
        for each in sorted(undoing.decisions, key=lambda each: each.slide_id):
            slide = _as_seen(session, each.slide_id, each.version)
            decision = session.get(Decision, each.id)
            if decision is None or decision.slide_id != slide.id:
                raise HTTPException(404, f"{slide.name} has no decision {each.id}.")
            decisions.undo(session, slide, decision, person)
            done.append((decision, slide))
        answer = decided(session, done)
    _log("undone", person, done)
    return answer


@router.post("/slides/{slide_id}/rescan")
def link_rescan(request: Request, site: TheSite, slide_id: int, link: NewLink) -> Detail:
    """Record that a slide with another name is this one's rescan."""
    with site.database.writing.begin() as session:
        slide, named = _as_seen(session, slide_id, link.version), link.rescan
        new = (
            find_slide(session, named) if isinstance(named, str) else required_slide(session, named)
        )
        decisions.link_rescan(session, slide, new, link.by(request), link.note)
        return detail_of(site, session, slide)


@router.post("/slides/{slide_id}/marks")
def mark_wrong(request: Request, site: TheSite, slide_id: int, mark: NewMark) -> Detail:
    """Say that a finding is wrong. It decides nothing, and `stainqc calibrate` counts it."""
    with site.database.writing.begin() as session:
        slide = required_slide(session, slide_id)
        decisions.mark_wrong(session, slide, mark.reason, mark.by(request), mark.note)
        return detail_of(site, session, slide)


@router.post("/slides/{slide_id}/notes")
def add_note(request: Request, site: TheSite, slide_id: int, new: NewNote) -> Detail:
    """Leave a note in the slide's history, without deciding."""
    with site.database.writing.begin() as session:
        slide = required_slide(session, slide_id)
        decisions.add_note(session, slide, new.by(request), new.note)
        return detail_of(site, session, slide)


def _as_seen(session: Session, slide_id: int, version: str | None) -> Slide:
    slide = required_slide(session, slide_id)
    decisions.refuse_unseen(session, slide, version)
    return slide


def _log(event: str, person: str, done: Sequence[tuple[Decision, Slide]]) -> None:
    for decision, slide in done:
        about = {"slide": slide.name, "slide_id": slide.id, "source": slide.source.name}
        log.info(event, **about, decision=decision.kind, by=person, verdict=slide.verdict)
