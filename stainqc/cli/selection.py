"""The options with which `report`, `export` and `calibrate` choose their slides."""

from datetime import date, timedelta
from typing import TYPE_CHECKING, Annotated

from typer import Option

from stainqc.errors import UsageError

if TYPE_CHECKING:
    from stainqc.store.selection import Selection

Day = Annotated[
    str | None, Option(metavar="DATE", help="One day of scanning: 2025-03-04, today or yesterday.")
]
Week = Annotated[
    str | None,
    Option(metavar="DATE", help="One week of scanning: a day in it, 2025-W10, this or last."),
]
Since = Annotated[str | None, Option(metavar="DATE", help="The first day of scanning.")]
Until = Annotated[str | None, Option(metavar="DATE", help="The last day of scanning.")]
Scanner = Annotated[str | None, Option(metavar="NAME", help="Only this scanner's slides.")]
Source = Annotated[str | None, Option(metavar="NAME", help="Only slides of this inbox or folder.")]
Case = Annotated[str | None, Option(metavar="NAME", help="Only this case's slides.")]

_DAYS_AGO = {"today": 0, "yesterday": 1}
_WEEKS_AGO = {"this": 0, "last": 7}


def selection(
    day: Day, week: Week, since: Since, until: Until, scanner: Scanner, source: Source, case: Case
) -> "Selection":
    from stainqc.store.selection import Selection

    given = {"day": day, "week": week, "since": since, "until": until}
    names = {"scanner": scanner, "source": source, "case": case}
    for option, value in (given | names).items():
        if value is not None and not value.strip():  # as from a script's unset variable
            raise UsageError(f"--{option} is empty.")
    if sum(map(bool, (day, week, since or until))) > 1:
        raise UsageError("Give only one of --day, --week, and --since with --until.")
    if week:
        within = _date("week", week, _WEEKS_AGO)
        monday = within - timedelta(within.weekday())
        return Selection(monday, monday + min(timedelta(6), date.max - monday), **names)
    first, last = (
        _date(option, text) if (text := given[option]) else None
        for option in (("day", "day") if day else ("since", "until"))
    )
    return Selection(first, last, **names)


def _date(option: str, text: str, more_words: dict[str, int] | None = None) -> date:
    words = _DAYS_AGO | (more_words or {})
    if (days := words.get(text.strip().lower())) is not None:
        return date.today() - timedelta(days)
    try:
        if option != "week" and "W" in text.upper():
            raise ValueError("a week would pass for its Monday")
        return date.fromisoformat(text.strip().upper())
    except ValueError:
        raise UsageError(
            f"--{option} {text} is no date. Write it as 2025-03-04, or as {' or '.join(words)}."
        ) from None
