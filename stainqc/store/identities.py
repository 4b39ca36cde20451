"""Slides by identifier and by case, and the rescans that an identifier gives away."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from stainqc.errors import UsageError
from stainqc.pipeline.findings import Verdict
from stainqc.pipeline.identity import tidied
from stainqc.pipeline.report import Identity, Report

from . import arrivals
from .decisions import LINKER, add_note, link_rescan, standing_link, undo
from .models import Decision, Slide
from .results import current_result, record_result
from .scans import latest_scan

SectionComparison = Callable[[Slide, Slide], bool | None]
"""Whether two slides show the same section. None if that cannot be told."""
# Past this many, the identifier is not a slide's own: the pattern catches too little.
_MOST_SCANS = 20
_MOST_OF_A_CASE = 500


def state_identity(slide: Slide, identity: Identity | None) -> None:
    """What is stated outranks what is read. A slide that was judged under another is done again."""
    parts = identity.model_dump(exclude_none=True) if identity else {}
    stated = {part: words for part, text in parts.items() if (words := tidied(text))} or None
    if stated != slide.stated:
        slide.stated = stated
        if slide.finished_at:
            arrivals.enqueue(slide)


def is_spelt(column: InstrumentedAttribute[str | None], typed: str) -> ColumnElement[bool]:
    """For an identifier or a case as a person types it, in a way that an index serves."""
    words = tidied(typed) or ""
    return column.in_({words, words.upper(), words.lower()})


def slides_of_case(session: Session, case: str) -> Sequence[Slide]:
    """By identifier, and each one's scans in the order in which they were made."""
    slides = select(Slide).where(is_spelt(Slide.case, case)).limit(_MOST_OF_A_CASE)
    return session.scalars(slides.order_by(Slide.identifier, Slide.scanned_at, Slide.id)).all()


def record_and_link(
    session: Session, slide: Slide, report: Report, content: str | None, alike: SectionComparison
) -> None:
    """Records the result, and links the slide if its scan or its identity is new."""
    before = _glass_and_scan(session, slide)
    record_result(session, slide, report, content)
    if _glass_and_scan(session, slide) != before:
        _link(session, slide, alike)


def _glass_and_scan(session: Session, slide: Slide) -> tuple[object, ...]:
    scan = latest_scan(session, slide)
    which = scan and (scan.number, scan.standing in tuple(Verdict))
    return slide.identifier, slide.case, slide.stain, which


def _link(session: Session, slide: Slide, alike: SectionComparison) -> None:
    """The later scan supersedes the earlier, whichever was judged first.

    A link takes a slide from the worklist and the pathologist, so its identifier is not enough.
    """
    _withdraw_untrue_links(session, slide, alike)
    if not slide.identifier:
        return
    namesakes = select(Slide).where(is_spelt(Slide.identifier, slide.identifier))
    in_order = namesakes.order_by(Slide.scanned_at, Slide.id).limit(_MOST_SCANS + 1)
    if len(scans := session.scalars(in_order).all()) > _MOST_SCANS:
        return
    place = scans.index(slide)
    pairs = [(old, slide) for old in scans[:place]] + [(slide, new) for new in scans[place + 1 :]]
    for old, new in pairs:
        if old.rescanned_as or not _supersedes(session, new, old):
            continue
        if is_alike := alike(old, new):
            with suppress(UsageError):  # a person has linked them the other way round
                link_rescan(session, old, new, LINKER, "It has the same identifier and tissue.")
        else:
            _say_why_not(session, old, new, is_unknown=is_alike is None)


def _say_why_not(session: Session, old: Slide, new: Slide, *, is_unknown: bool) -> None:
    if session.scalar(select(Decision.id).filter_by(slide_id=old.id, kind="note", person=LINKER)):
        return
    why = "there is too little tissue to compare" if is_unknown else "it shows other tissue"
    words = f"Slide {new.id} has the same identifier, but {why}. Link it if it is the rescan."
    add_note(session, old, LINKER, words)


def _supersedes(session: Session, new: Slide, old: Slide) -> bool:
    """A file that cannot be read replaces nothing, and neither does a copy of the same scan."""
    if not (new.verdict and old.finished_at and _is_same_glass(new, old)):
        return False
    undone = select(Decision.id).filter_by(slide_id=old.id, kind="link")
    if session.scalar(
        undone.where(Decision.undone_by != LINKER, Decision.undone_at > new.arrived_at)
    ):
        return False  # a person has parted the two
    contents = [(result := current_result(session, one)) and result.content for one in (new, old)]
    return contents[0] != contents[1]


def _is_same_glass(one: Slide, other: Slide) -> bool:
    """A part that only one of them has does not count against it."""
    parts = ((one.identifier, other.identifier), (one.case, other.case), (one.stain, other.stain))
    return not any(own and its and own.casefold() != its.casefold() for own, its in parts)


def _withdraw_untrue_links(session: Session, slide: Slide, alike: SectionComparison) -> None:
    """Another identifier or other tissue takes a link back. A lost identifier does not."""
    for old in (slide, *session.scalars(select(Slide).filter_by(rescanned_as=slide.id))):
        link = standing_link(session, old)
        new = link and link.person == LINKER and session.get(Slide, old.rescanned_as)
        if not (link and new):
            continue
        if not _is_same_glass(old, new) or alike(old, new) is False:
            undo(session, old, link, LINKER)
