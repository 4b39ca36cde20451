"""How the lab is doing, by scanner and period, counted from the history of scans."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import chain
from typing import Literal, NamedTuple

from sqlalchemy import String, cast, func, select
from sqlalchemy.orm import Session

from stainqc.settings import InboxSettings

from .drift import DYES, Drift, drift_of
from .models import ScanRecord, Slide
from .selection import Selection

Step = Literal["day", "week", "month"]
# The longest spans, in days, that a chart can show by the day and by the week.
_BY_DAY, _BY_WEEK = 92, 732


@dataclass(frozen=True)
class Times:
    """Seconds from a scan's arrival."""

    count: int
    median: float
    p90: float
    """Nine scans in ten took no longer."""


@dataclass(frozen=True)
class Tally:
    scans: int
    slides: int
    """The scans that are no rescan."""
    first_passes: int
    """Of those, the ones that passed."""
    first_pass_rate: float | None
    outcomes: dict[str, int]
    """Scans by `pass`, `review`, `rescan` and `unjudged`: damaged, unsupported or failed."""
    causes: dict[str, int]
    """Scans by what held them, the commonest first. A scan can have several causes."""
    to_verdict: Times | None
    to_release: Times | None
    stain: dict[str, float]
    """The mean optical density of `haematoxylin` and `eosin`, if there was H&E."""


@dataclass(frozen=True)
class Series:
    scanner: str | None
    """None for all scanners together."""
    whole: Tally
    periods: dict[date, Tally]
    """By first day. A period with no scan is left out."""
    drift: list[Drift]


@dataclass(frozen=True)
class Figures:
    since: date
    until: date
    step: Step
    starts: list[date]
    """The first day of every period."""
    total: Series
    scanners: list[Series]
    """The busiest first."""


class _Day(NamedTuple):
    """One scanner's."""

    scanner: str
    day: date
    counts: Sequence[float]
    causes: list[str]
    verdict_ms: list[int]
    release_ms: list[int]


def figures(
    session: Session,
    chosen: Selection,
    inboxes: Mapping[str, InboxSettings] | None = None,
    step: Step | None = None,
) -> Figures:
    """Unless given, the step suits a chart. `inboxes` may say where a stain's baseline starts."""
    days = _days(session, chosen)
    since, until = _span(chosen, [each.day for each in days])
    length = (until - since).days + 1
    step = step or ("day" if length <= _BY_DAY else "week" if length <= _BY_WEEK else "month")
    starts = {day: _start(day, step) for day in (since + timedelta(n) for n in range(length))}
    by_scanner = defaultdict(list)
    for each in days:
        by_scanner[each.scanner].append(each)
    scanners = [
        _series(name, own, starts, drift_of(session, name, chosen, inboxes or {}))
        for name, own in sorted(by_scanner.items())
    ]
    scanners.sort(key=lambda series: -series.whole.scans)
    total = _series(None, days, starts, [])
    return Figures(since, until, step, sorted(set(starts.values())), total, scanners)


def _days(session: Session, chosen: Selection) -> list[_Day]:
    """One pass over one index. Lists come as text, which is many times quicker than as rows."""
    scan, count = ScanRecord, func.count()
    linked = select(Slide.rescanned_as).where(Slide.rescanned_as.is_not(None)).distinct().subquery()
    is_first = (scan.number == 1) & linked.c.rescanned_as.is_(None)
    passed = scan.standing == "pass"
    rows = session.execute(
        select(
            scan.scanner,
            scan.day,
            func.aggregate_strings(scan.causes, scan.BETWEEN_CAUSES),
            func.aggregate_strings(cast(scan.verdict_ms, String), ","),
            func.aggregate_strings(cast(scan.release_ms, String), ","),
            count,
            count.filter(is_first),
            count.filter(passed & is_first),
            count.filter(passed),
            count.filter(scan.standing == "review"),
            count.filter(scan.standing == "rescan"),
            func.count(scan.eosin),
            *(func.coalesce(func.sum(column), 0.0) for column in DYES.values()),
        )
        .outerjoin_from(scan, linked, linked.c.rescanned_as == scan.slide_id)
        .where(*chosen.of_scans())
        .group_by(scan.scanner, scan.day)
    )
    return [
        _Day(scanner, day, counts, scan.split(causes), _sorted(verdict), _sorted(release))
        for scanner, day, causes, verdict, release, *counts in rows
    ]


def _sorted(numbers: str | None) -> list[int]:
    return sorted(json.loads(f"[{numbers or ''}]"))


def _span(chosen: Selection, days: Sequence[date]) -> tuple[date, date]:
    """As asked, but a very long or open one shrinks to the days that have scans."""
    if chosen.since and chosen.until and 0 <= (chosen.until - chosen.since).days < _BY_WEEK:
        return chosen.since, chosen.until
    days = days or [chosen.since or chosen.until or date.today()]
    return min(days), max(days)


def _start(day: date, step: Step) -> date:
    return day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[step])


def _series(
    scanner: str | None, days: Sequence[_Day], starts: Mapping[date, date], drift: list[Drift]
) -> Series:
    periods = defaultdict(list)
    for each in days:
        periods[starts[each.day]].append(each)
    tallies = {start: _tally(periods[start]) for start in sorted(periods)}
    return Series(scanner, _tally(days), tallies, drift)


def _tally(days: Sequence[_Day]) -> Tally:
    sums = [sum(column) for column in zip(*(each.counts for each in days), strict=True)]
    scans, slides, first, passed, review, rescan, stained = map(int, sums[:7] or [0] * 7)
    outcomes = {"pass": passed, "review": review, "rescan": rescan}
    causes = Counter(chain.from_iterable(each.causes for each in days))
    return Tally(
        scans=scans,
        slides=slides,
        first_passes=first,
        first_pass_rate=first / slides if slides else None,
        outcomes=outcomes | {"unjudged": scans - sum(outcomes.values())},
        causes=dict(sorted(causes.items(), key=lambda cause: (-cause[1], cause[0]))),
        to_verdict=_times(each.verdict_ms for each in days),
        to_release=_times(each.release_ms for each in days),
        stain={dye: total / stained for dye, total in zip(DYES, sums[7:], strict=True)}
        if stained
        else {},
    )


def _times(lists: Iterable[list[int]]) -> Times | None:
    if not (times := sorted(chain.from_iterable(lists))):
        return None
    count = len(times)
    median = (times[count // 2] + times[(count - 1) // 2]) / 2
    return Times(count, median / 1000, times[math.ceil(0.9 * count) - 1] / 1000)
