"""Every error that stainqc raises on purpose. Each message names its cause."""

import difflib
from collections.abc import Iterable


class StainQCError(Exception):
    """The root of stainqc's errors."""


class UsageError(StainQCError):
    """A setting, option or input table is wrong."""


class DamagedSlide(StainQCError):
    """The file is a slide, but it is truncated, incomplete or corrupt."""


class UnsupportedSlide(StainQCError):
    """The file is not a brightfield slide that can be read, or it is past a limit."""


class PluginError(StainQCError):
    """A plugin cannot be loaded, or breaks the contract of a stage."""


class BackendError(StainQCError):
    """An inference back end cannot be used."""


class StaleFindings(StainQCError):
    """A slide must be judged again before it can be corrected."""


class NotApplicable(StainQCError):
    """Raised by a stage that cannot work on this scan. The message says why."""


class UnknownScale(NotApplicable):
    """A physical size was asked of a scan whose scale is unknown."""

    def __init__(self, message: str = "the scale is unknown") -> None:
        super().__init__(message)


def unknown_name(kind: str, name: str, known: Iterable[str], place: str = "") -> str:
    known = sorted(known)
    if close := difflib.get_close_matches(name.lower(), known, 1):
        return f"There is no {kind} called {place}{name}. Did you mean {place}{close[0]}?"
    return f"There is no {kind} called {place}{name}. There are: {', '.join(known) or 'none'}."


def sentence(text: str) -> str:
    """A cause as a sentence of its own. In brackets, its own brackets and full stop would nest."""
    text = text.strip()
    if text.partition(" ")[0].isalpha():  # and so no file's name
        text = text[0].upper() + text[1:]
    return text + "." * (not text.endswith((".", "?", "!")))


def how_to_install(extra: str) -> str:
    """The project is not on PyPI, where its name could be anyone's."""
    return f"Install the `{extra}` extra: in stainqc's source folder, run pip install '.[{extra}]'."
