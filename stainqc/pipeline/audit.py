"""Sends a random share of passes to a person, for only so can false passes be known."""

import hashlib
from dataclasses import replace

from .findings import Verdict, review
from .report import Report
from .verdict import AUDIT, with_flags

_REASON = (
    "The slide passed its checks, but was drawn at random for an audit. Look at it, and accept "
    "it or ask for a rescan."
)


def audited(report: Report, share: float) -> Report:
    """The same file has the same luck each time, so judging it again is no way round."""
    digest = hashlib.sha256(f"{report.slide.path}:{report.slide.size_bytes}".encode()).digest()
    if report.verdict != Verdict.PASS or int.from_bytes(digest[:6]) >= share * 256**6:
        return report
    return with_flags(report, [replace(review(_REASON), stage=AUDIT), *report.flags])
