"""The options with which `report`, `export` and `calibrate` choose their slides."""

import functools
import inspect
from collections.abc import Callable
from datetime import date, timedelta
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from stainqc.errors import UsageError

if TYPE_CHECKING:
    from stainqc.store.selection import Selection

_DAYS_AGO = {"today": 0, "yesterday": 1}
_WEEKS_AGO = {"this": 0, "last": 7}


def selecting(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of `selection`, in the place of its parameter `chosen`."""
    options = inspect.signature(selection).parameters

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        chosen = selection(**{name: given.pop(name) for name in options})
        command(chosen=chosen, **given)

    # Typer reads a command's options from its signature and its annotations.
    parameters = [
        each.replace(kind=each.KEYWORD_ONLY)
        for name, own in inspect.signature(command).parameters.items()
        for each in (options.values() if name == "chosen" else [own])
    ]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


def selection(
    day: Annotated[
        str | None,
        Option(metavar="DATE", help="One day of scanning: 2025-03-04, today or yesterday."),
    ] = None,
    week: Annotated[
        str | None,
        Option(metavar="DATE", help="One week of scanning: a day in it, 2025-W10, this or last."),
    ] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="The first day of scanning.")] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="The last day of scanning.")] = None,
    scanner: Annotated[
        str | None, Option(metavar="NAME", help="Only this scanner's slides.")
    ] = None,
    source: Annotated[
        str | None, Option(metavar="NAME", help="Only slides of this inbox or folder.")
    ] = None,
    case: Annotated[str | None, Option(metavar="NAME", help="Only this case's slides.")] = None,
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
