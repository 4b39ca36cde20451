"""Figures as people read them."""

from datetime import date

ABSENT = "–"
OUTCOMES = {"pass": "Pass", "review": "Review", "rescan": "Rescan", "unjudged": "Not judged"}
_UNITS = (("days", 86_400, 2), ("h", 3600, 2), ("min", 60, 2), ("s", 1, 0))


def time_unit(seconds: float) -> tuple[str, int]:
    """The unit that suits this time, and its length in seconds."""
    return next((unit, length) for unit, length, least in _UNITS if seconds >= least * length)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ABSENT
    unit, length = time_unit(seconds)
    return f"{seconds / length:.{1 if seconds < 9.95 * length else 0}f} {unit}"


def percent(share: float | None) -> str:
    """One failure among thousands does not round to none."""
    if share is None:
        return ABSENT
    return f"{min(max(share, 0.001), 0.999) if 0 < share < 1 else share:.1%}"


def span(since: date, until: date) -> str:
    last = f"{until.day} {until:%B %Y}"
    if since == until:
        return f"{until:%A} {last}"
    year = f" {since.year}" if since.year != until.year else ""
    month = f" {since:%B}" if year or since.month != until.month else ""
    return f"{since.day}{month}{year} to {last}"
