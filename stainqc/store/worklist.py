"""The slides as people work through them: worst first, and newest first among equals."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import time
from typing import Any, Literal

from sqlalchemy import ColumnElement, Select, func, literal, select, true, tuple_
from sqlalchemy.orm import Session

from .deliveries import has_delivery
from .models import TO_RESCAN, UNFINISHED, WANTS_A_PERSON, Decision, Slide
from .queries import Filter, moment_of

View = Literal["open", "pull", "busy", "all"]
_VIEWS: Mapping[View, ColumnElement[bool]] = {
    "open": Slide.urgency >= WANTS_A_PERSON,
    "pull": Slide.urgency.in_(TO_RESCAN),
    "busy": Slide.urgency == UNFINISHED,
    "all": true(),
}


@dataclass(frozen=True)
class Listing:
    """One person's list."""

    view: View = "all"
    chosen: Filter = field(default_factory=Filter)
    gate: str | None = None
    delivery: str | None = None
    by_case: bool = False

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        """All but the view's."""
        yield from self.chosen.conditions()
        if self.gate:
            yield Slide.gate == self.gate
        if self.delivery:
            yield has_delivery(self.delivery)

    def slides(self, session: Session, limit: int, offset: int = 0) -> Sequence[Slide]:
        order = [key.desc() for key in self._keys]
        page = session.scalars(self._ids.order_by(*order).limit(limit).offset(offset)).all()
        return session.scalars(select(Slide).where(Slide.id.in_(page)).order_by(*order)).all()

    def counts(self, session: Session) -> dict[View, int]:
        counts = (func.count().filter(condition) for condition in _VIEWS.values())
        row = session.execute(select(*counts).select_from(Slide).where(*self.conditions())).one()
        return dict(zip(_VIEWS, row, strict=True))

    def neighbours(self, session: Session, slide: Slide, urgency: int) -> list[Slide | None]:
        """The previous and the next. `urgency` is the slide's when it was listed, undecided."""
        above, below = self._around(slide, urgency)
        nearest = above.order_by(*self._keys), below.order_by(*(key.desc() for key in self._keys))
        found = (session.scalar(query.limit(1)) for query in nearest)
        return [session.get(Slide, one) if one else None for one in found]

    def count_before(self, session: Session, slide: Slide, urgency: int) -> int:
        above, _ = self._around(slide, urgency)
        return session.scalar(above.with_only_columns(func.count())) or 0

    def decisions(
        self, session: Session, limit: int, offset: int = 0
    ) -> Sequence[tuple[Decision, Slide]]:
        """The latest first. Here the list's span is that in which they were made."""
        since, until = self.chosen.since, self.chosen.until
        undated = replace(self, chosen=replace(self.chosen, since=None, until=None))
        query = select(Decision, Slide).join(Slide).where(*undated.conditions())
        if since:
            query = query.where(Decision.made_at >= moment_of(since, time.min))
        if until:
            query = query.where(Decision.made_at <= moment_of(until, time.max))
        return session.execute(query.order_by(Decision.id.desc()).limit(limit).offset(offset)).all()

    def _around(self, slide: Slide, urgency: int) -> tuple[Select[int], Select[int]]:
        own = ((slide.case or "") if self.by_case else urgency, slide.arrived_at, slide.id)
        keys, others = self._keys, self._ids.where(Slide.id != slide.id)
        place = tuple_(*(literal(value, key.type) for value, key in zip(own, keys, strict=True)))
        return others.where(tuple_(*keys) > place), others.where(tuple_(*keys) < place)

    @property
    def _ids(self) -> Select[int]:
        return select(Slide.id).where(_VIEWS[self.view], *self.conditions())

    @property
    def _keys(self) -> list[Any]:
        """All descending, so that an index serves them on every database."""
        first = func.coalesce(Slide.case, "") if self.by_case else Slide.urgency
        return [first, Slide.arrived_at, Slide.id]


def newest(session: Session, chosen: Filter, most: int) -> Sequence[Slide]:
    ids = select(Slide.id).where(*chosen.conditions()).order_by(Slide.id.desc()).limit(most)
    return session.scalars(select(Slide).where(Slide.id.in_(ids)).order_by(Slide.id.desc())).all()
