"""What people decide and ask for. These are the only writes that need no lock."""

from collections.abc import Collection
from typing import Any, Literal

from sqlalchemy import Select, delete, func, select
from sqlalchemy.orm import Session

from stainqc.errors import UsageError

from .models import Decision, Request, Result, Slide, now
from .results import current_result, is_new_scan, path_of, report_of

RequestKind = Literal["retry", "forget", "rejudge", "announce"]
RULINGS = ("accept", "rescan")
"""The kinds of decision that can stand beside a verdict."""
LINKER = "stainqc"
"""Who is said to have made or undone a link, when no person did."""


def request(session: Session, slide: Slide, kind: RequestKind, **details: Any) -> Request:
    queued = Request(slide_id=slide.id, kind=kind, details=details)
    session.add(queued)
    session.flush()
    return queued


def versions(session: Session, slide_ids: Collection[int]) -> dict[int, str]:
    """A word for each slide that changes with its result, and with each ruling, link or undoing."""
    current = select(Result.slide_id, Result.id).filter_by(is_current=True)
    results = dict(session.execute(current.where(Result.slide_id.in_(slide_ids))).all())
    counted = (
        select(Decision.slide_id, func.count() + func.count(Decision.undone_at))
        .where(Decision.slide_id.in_(slide_ids), Decision.kind.in_((*RULINGS, "link")))
        .group_by(Decision.slide_id)
    )
    changes = dict(session.execute(counted).all())
    return {slide: f"{results.get(slide, 0)}.{changes.get(slide, 0)}" for slide in slide_ids}


def refuse_unseen(session: Session, slide: Slide, seen: str | None) -> None:
    """Locks the slide, and refuses if it has changed since a person saw the version `seen`."""
    session.flush()
    session.refresh(slide, with_for_update={"of": Slide})
    if seen is None or seen == (present := versions(session, [slide.id])[slide.id]):
        return
    if seen.partition(".")[0] != present.partition(".")[0]:
        raise _has_newer_result(slide)
    raise UsageError(f"Someone has decided on {slide.name} meanwhile. Look at that first.")


def decide(
    session: Session,
    slide: Slide,
    kind: Literal["accept", "rescan", "retry"],
    person: str,
    note: str = "",
    seen_result: int | None = None,
    mpp: float | None = None,
) -> Decision:
    """A result newer than `seen_result` refuses the decision. `mpp` is a scale for a retry."""
    result = _result_to_decide_on(session, slide)
    if seen_result not in (None, result.id):
        raise _has_newer_result(slide)
    if kind == "retry":
        if not path_of(slide).exists():
            raise UsageError(f"The file of {slide.name} is gone, so it cannot be checked again.")
        if awaits_retry(session, slide):
            raise UsageError(f"{slide.name} is already waiting to be checked again.")
        request(session, slide, "retry", **({"mpp": mpp} if mpp else {}))
        return _record(session, slide, kind, person, note)
    if kind == "accept" and slide.rescanned_as:
        raise UsageError(
            f"A rescan supersedes {slide.name}, so it stays held. Undo the link first."
        )
    standing = standing_decision(session, slide)
    if standing and (standing.kind, standing.person, standing.note) == (kind, person, note):
        return standing  # the same request, sent twice
    slide.decision = kind
    return _announced(session, slide, _record(session, slide, kind, person, note))


def link_rescan(session: Session, old: Slide, new: Slide, person: str, note: str = "") -> Decision:
    """Says that `new` is a rescan of `old`, which then leaves the worklist."""
    later: Slide | None = new
    while later:
        if later.id == old.id:
            raise UsageError("A slide cannot be a rescan of itself, or of its own rescan.")
        later = session.get(Slide, later.rescanned_as) if later.rescanned_as else None
    old.rescanned_as, old.decision = new.id, None
    return _announced(session, old, _record(session, old, "link", person, note))


def mark_wrong(
    session: Session, slide: Slide, reason: str, person: str, note: str = ""
) -> Decision:
    """Says that one of the report's reasons is untrue. It changes nothing but the calibration."""
    result = _result_to_decide_on(session, slide)
    flag = next((flag for flag in report_of(result).flags if flag.reason == reason), None)
    if flag is None:
        raise UsageError(f"That is not one of the reasons that {slide.name} has now.")
    if mark := marks_of(session, slide).get(reason):
        return mark
    mark = _record(session, slide, "wrong", person, note)
    mark.stage, mark.reason = flag.stage, reason
    return mark


def add_note(session: Session, slide: Slide, person: str, note: str) -> Decision:
    return _record(session, slide, "note", person, note)


def undo(session: Session, slide: Slide, decision: Decision, person: str) -> None:
    """Withdraws a decision, which stays in the history. The ruling before it holds again."""
    refuse_unseen(session, slide, None)
    session.refresh(decision)
    if decision.undone_at:
        raise UsageError(f"{decision.undone_by} has already undone that.")
    if decision.kind == "retry":
        if not awaits_retry(session, slide):
            raise UsageError("The retry has begun, so it cannot be undone.")
        session.execute(delete(Request).filter_by(slide_id=slide.id, kind="retry"))
    stood = decision in (standing_decision(session, slide), standing_link(session, slide))
    decision.undone_at, decision.undone_by = now(), person
    if stood:
        if decision.kind == "link":
            slide.rescanned_as = None
        slide.decision = _ruling_left(session, slide)
        _announced(session, slide, decision)


def standing_decision(session: Session, slide: Slide) -> Decision | None:
    """The acceptance or request for a rescan that `slide.decision` comes from."""
    return session.scalar(_in_force(slide, *RULINGS).limit(1)) if slide.decision else None


def standing_link(session: Session, slide: Slide) -> Decision | None:
    return session.scalar(_in_force(slide, "link").limit(1)) if slide.rescanned_as else None


def marks_of(session: Session, slide: Slide) -> dict[str | None, Decision]:
    """The marks on the present scan, by the reason that each calls wrong."""
    marks = _in_force(slide, "wrong").join(Result).where(Result.signature == slide.signature)
    return {mark.reason: mark for mark in session.scalars(marks)}


def latest_notes(session: Session, slide_ids: Collection[int]) -> dict[int, Decision]:
    """The last thing that anyone wrote on each slide's present scan."""
    written = (
        select(Decision)
        .join(Result)
        .join(Slide, (Slide.id == Result.slide_id) & (Slide.signature == Result.signature))
        .where(Decision.slide_id.in_(slide_ids), Decision.note != "", Decision.undone_at.is_(None))
    )
    return {made.slide_id: made for made in session.scalars(written.order_by(Decision.id))}


def awaits_retry(session: Session, slide: Slide) -> bool:
    return bool(session.scalar(select(Request.id).filter_by(slide_id=slide.id, kind="retry")))


def _has_newer_result(slide: Slide) -> UsageError:
    return UsageError(f"{slide.name} has a newer result. Look at that one first.")


def _in_force(slide: Slide, *kinds: str) -> Select[Decision]:
    """The latest first."""
    own = select(Decision).filter_by(slide_id=slide.id, undone_at=None)
    return own.where(Decision.kind.in_(kinds)).order_by(Decision.id.desc())


def _ruling_left(session: Session, slide: Slide) -> str | None:
    """An acceptance returns only to the result that it was given for, the other to its scan."""
    ruling = session.scalar(_in_force(slide, *RULINGS).limit(1))
    seen = ruling and ruling.result_id and session.get(Result, ruling.result_id)
    if not (ruling and seen and (current := current_result(session, slide))):
        return None
    if ruling.kind == "rescan":
        return None if is_new_scan(seen, current) else ruling.kind
    is_as_seen = seen.is_current and seen.signature and seen.signature == slide.signature
    return ruling.kind if is_as_seen else None


def _result_to_decide_on(session: Session, slide: Slide) -> Result:
    refuse_unseen(session, slide, None)
    result = current_result(session, slide)
    if result is None or slide.finished_at is None:
        raise UsageError(f"{slide.name} has no result yet.")
    return result


def _record(session: Session, slide: Slide, kind: str, person: str, note: str) -> Decision:
    result = current_result(session, slide)
    decision = Decision(
        slide_id=slide.id, result_id=result and result.id, kind=kind, person=person, note=note
    )
    session.add(decision)
    session.flush()
    return decision


def _announced(session: Session, slide: Slide, decision: Decision) -> Decision:
    request(session, slide, "announce", decision=decision.id, undone=bool(decision.undone_at))
    return decision
