"""The slides as people work through them: worst first, and newest first among equals."""

from collections.abc import Mapping
from typing import Literal

from sqlalchemy import ColumnElement, Select, func, select, true
from sqlalchemy.orm import Session

from .models import TO_RESCAN, UNFINISHED, WANTS_A_PERSON, Slide
from .queries import Filter

View = Literal["open", "pull", "busy", "all"]
_VIEWS: Mapping[View, ColumnElement[bool]] = {
    "open": Slide.urgency >= WANTS_A_PERSON,
    "pull": Slide.urgency.in_(TO_RESCAN),
    "busy": Slide.urgency == UNFINISHED,
    "all": true(),
}
# All one way, so that an index serves it on every database.
_ORDER = (Slide.urgency.desc(), Slide.arrived_at.desc(), Slide.id.desc())


def listed(view: View, chosen: Filter) -> Select[int]:
    """The IDs, in order."""
    return select(Slide.id).where(_VIEWS[view], *chosen.conditions()).order_by(*_ORDER)


def worklist(
    session: Session, view: View, chosen: Filter, limit: int, offset: int = 0
) -> list[Slide]:
    page = session.scalars(listed(view, chosen).limit(limit).offset(offset)).all()
    return list(session.scalars(select(Slide).where(Slide.id.in_(page)).order_by(*_ORDER)))


def count_views(session: Session, chosen: Filter) -> dict[View, int]:
    counts = (func.count().filter(condition) for condition in _VIEWS.values())
    row = session.execute(select(*counts).select_from(Slide).where(*chosen.conditions())).one()
    return dict(zip(_VIEWS, row, strict=True))
