"""Why a slide was held, in the few words by which reports count."""

from collections.abc import Iterable

from .findings import Flag, Verdict
from .report import Report, State
from .verdict import AUDIT, HOST, MISSING, TILES

_OF_THE_HOST = {HOST: "file", TILES: "corrupt tiles", MISSING: "missing check"}
_OF_STATES = {
    State.DAMAGED: "damaged file",
    State.UNSUPPORTED: "unsupported file",
    State.FAILED: "failed job",
}


def cause_of(flag: Flag) -> str:
    return " ".join(flag.cause.split()) or _OF_THE_HOST.get(flag.stage, flag.stage)


def holding(flags: Iterable[Flag]) -> list[Flag]:
    """Those that find fault with the slide. An audit holds it, but for no fault."""
    return [flag for flag in flags if flag.verdict != Verdict.PASS and flag.stage != AUDIT]


def causes_of(report: Report) -> list[str]:
    if report.state in _OF_STATES:
        return [_OF_STATES[report.state]]
    return sorted({cause_of(flag) for flag in holding(report.flags)})


def standing_of(report: Report) -> str:
    """The verdict, or the state if there is none. A pass that was drawn for an audit is a pass."""
    is_audit = any(flag.stage == AUDIT for flag in report.flags) and not holding(report.flags)
    return Verdict.PASS if is_audit else report.verdict or report.state
