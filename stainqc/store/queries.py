"""What commands, the page and the metrics ask of the database."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from sqlalchemy import ColumnElement, func, or_, select
from sqlalchemy.orm import Session

from stainqc.errors import UsageError
from stainqc.pipeline.report import Job, Report, SlideFacts, State, printable

from .arrivals import slides_of_file
from .folder import ResultsFolder
from .identities import is_spelt
from .models import Attempt, Result, Slide, Source, StageResult, folded, now
from .naming import source_names
from .results import current_result, path_of, report_of
from .selection import Selection

_MAX_ID = 2**31 - 1


@dataclass(frozen=True)
class Filter:
    search: str | None = None
    standing: str | None = None
    """A verdict or a state."""
    source: str | None = None
    since: date | None = None
    until: date | None = None
    """Like `since`, a whole day or a `datetime`."""
    decision: str | None = None
    """accept, rescan or none."""
    scanner: str | None = None
    case: str | None = None

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        if self.search:
            words = folded(self.search.strip().replace("\0", ""))
            yield Slide.search_key.contains(words, autoescape=True)
        if self.standing:
            yield or_(Slide.verdict == self.standing, Slide.state == self.standing)
        if self.source:
            yield Slide.source_id == select(Source.id).filter_by(name=self.source).scalar_subquery()
        if self.since:
            yield Slide.arrived_at >= moment_of(self.since, time.min)
        if self.until:
            yield Slide.arrived_at <= moment_of(self.until, time.max)
        if self.decision:
            yield Slide.decision == (None if self.decision == "none" else self.decision)
        if self.scanner:
            yield Slide.scanner == self.scanner
        if self.case:
            yield is_spelt(Slide.case, self.case)


def moment_of(day: date, clock: time) -> datetime:
    """Days are the server's own, as the lab's are. A slip in the year must not overflow."""
    if isinstance(day, datetime):
        clock, day = day.timetz(), day.date()
    day = min(max(day, date(1971, 1, 1)), date(9000, 1, 1))
    return datetime.combine(day, clock).astimezone(UTC)


def tally(session: Session) -> list[tuple[str, str, str | None, int]]:
    """Source, state, verdict and the number of slides."""
    names = source_names(session)
    groups = (Slide.source_id, Slide.state, Slide.verdict)
    rows = session.execute(select(*groups, func.count()).group_by(*groups))
    return [(names[source], state, verdict, count) for source, state, verdict, count in rows]


def throughput(session: Session, span: timedelta) -> dict[Job, tuple[int, int]]:
    """The slides and pixels that each job finished lately."""
    rows = session.execute(
        select(Attempt.job, func.count(), func.sum(Attempt.pixels))
        .where(Attempt.finished_at >= now() - span, Attempt.outcome == "ok")
        .group_by(Attempt.job)
    )
    return dict.fromkeys(Job, (0, 0)) | {
        Job(job): (count, int(pixels)) for job, count, pixels in rows
    }


def troubled_slides(session: Session) -> list[Slide]:
    """Those that another try might mend."""
    broken_stage = select(Result.slide_id).join(StageResult).filter_by(outcome="failed")
    troubled = or_(
        Slide.state.in_((State.FAILED, State.DAMAGED)),
        Slide.verification == "failed",
        Slide.corrected == "failed",
        Slide.id.in_(broken_stage.where(Result.is_current)),
    )
    return list(session.scalars(select(Slide).where(troubled)))


def slide_by_id(session: Session, slide_id: int) -> Slide | None:
    return session.get(Slide, slide_id) if 0 < slide_id <= _MAX_ID else None


def find_slide(session: Session, wanted: str, out: Path | None = None) -> Slide:
    """By result folder, path under the inbox, path on disk, file name, then identifier or ID."""
    name, on_disk = printable(wanted).rstrip("/"), Path(wanted).absolute()
    on_disk = on_disk.parent.resolve() / on_disk.name
    if out and on_disk.is_relative_to(results := ResultsFolder(out).slides):
        by_folder = select(Slide).filter_by(folder=printable(str(on_disk.relative_to(results))))
        if slide := session.scalar(by_folder):
            return slide
    spellings = {name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))}
    by_name = select(Slide).where(Slide.folder.in_(spellings) | Slide.name.in_(spellings))
    endings = (Slide.name.endswith(f"/{spelt}", autoescape=True) for spelt in spellings)
    by_ending = select(Slide).where(or_(*endings))
    for search in (
        lambda: session.scalars(by_name.limit(10)).all(),
        lambda: slides_of_file(session, on_disk),
        lambda: session.scalars(by_ending.limit(10)).all(),
        lambda: _by_identifier_or_id(session, name),
    ):
        if len(found := search()) > 1:
            listed = "; ".join(f"{slide.id} ({slide.source.name}/{slide.name})" for slide in found)
            raise UsageError(f"Several slides are called {name}. Give one's ID: {listed}.")
        if found:
            return found[0]
    raise UsageError(f"There is no slide {name} in these results.")


def _by_identifier_or_id(session: Session, name: str) -> Sequence[Slide]:
    found = session.scalars(select(Slide).where(is_spelt(Slide.identifier, name)).limit(10)).all()
    is_id = name.isdecimal() and not name.startswith("0")  # "0007" is a name, and not slide 7
    numbered = slide_by_id(session, int(name)) if is_id else None
    if numbered and found and found != [numbered]:
        raise UsageError(
            f"{name} is the ID of {numbered.name} and the identifier of {found[0].name}. "
            "Give the slide's name."
        )
    return [numbered] if numbered else found


def present_report(slide: Slide, result: Result | None) -> Report:
    """A slide that is in progress shows that, never the verdict of an earlier scan."""
    if result and slide.finished_at:
        return report_of(result)
    facts = SlideFacts.named(path_of(slide))
    facts.id, facts.source, facts.folder = slide.id, slide.source.name, slide.folder
    reasons = [slide.reason] if slide.reason else []
    return Report(slide=facts, state=State(slide.state), reasons=reasons, finished_at=None)


def report_for(session: Session, slide: Slide) -> Report:
    return present_report(slide, current_result(session, slide))


def all_slides(
    session: Session, chosen: Filter | Selection
) -> Iterator[tuple[Slide, Result | None]]:
    """In order of arrival, a few hundred in memory at a time."""
    current = (Result.slide_id == Slide.id) & (Result.is_current == True)  # noqa: E712
    query = select(Slide, Result).outerjoin(Result, current).where(*chosen.conditions())
    yield from session.execute(query.order_by(Slide.id).execution_options(yield_per=200))
