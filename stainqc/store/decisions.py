"""What people decide and ask for. These are the only writes that need no lock."""

from typing import Any, Literal

from sqlalchemy.orm import Session

from stainqc.errors import UsageError

from .models import Decision, Request, Slide
from .results import current_result

RequestKind = Literal["retry", "forget", "rejudge", "announce"]


def request(session: Session, slide: Slide, kind: RequestKind, **details: Any) -> Request:
    queued = Request(slide_id=slide.id, kind=kind, details=details)
    session.add(queued)
    session.flush()
    return queued


def decide(
    session: Session,
    slide: Slide,
    kind: Literal["accept", "rescan", "retry"],
    person: str,
    note: str = "",
    seen_result: int | None = None,
) -> Decision:
    """`seen_result` is the result that the person looked at. A newer one refuses the decision."""
    session.refresh(slide, with_for_update={"of": Slide})
    result = current_result(session, slide)
    if result is None or slide.finished_at is None:
        raise UsageError("The slide has no result yet.")
    if seen_result not in (None, result.id):
        raise UsageError("The slide has a newer result. Look at that one first.")
    if kind == "retry":
        request(session, slide, "retry")
    else:
        slide.decision = kind
        request(session, slide, "announce")
    decision = Decision(slide_id=slide.id, result_id=result.id, kind=kind, person=person, note=note)
    session.add(decision)
    session.flush()
    return decision


def link_rescan(session: Session, old: Slide, new: Slide, person: str, note: str = "") -> None:
    """Says that `new` is a rescan of `old`, which then leaves the worklist."""
    later: Slide | None = new
    while later:
        if later.id == old.id:
            raise UsageError("A slide cannot be a rescan of itself, or of its own rescan.")
        later = session.get(Slide, later.rescanned_as) if later.rescanned_as else None
    old.rescanned_as, old.decision = new.id, None
    result = current_result(session, old)
    session.add(
        Decision(
            slide_id=old.id, result_id=result and result.id, kind="link", person=person, note=note
        )
    )
