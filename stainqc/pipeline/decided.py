"""A report as it is exported: with the decisions that only the database holds."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict

from .report import Report


class DecisionRecord(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    kind: str
    person: str
    note: str
    made_at: datetime
    reason: str | None = None
    """The finding that was marked as wrong."""
    undone_at: datetime | None = None
    undone_by: str | None = None


class DecidedReport(Report):
    decision: str | None = None
    """The one that stands: accept or rescan."""
    rescanned_as: int | None = None
    """The ID of the slide that supersedes it."""
    decisions: list[DecisionRecord]
    """All that were ever made on the slide, oldest first."""

    def in_force(self, kind: str | None) -> list[DecisionRecord]:
        return [made for made in self.decisions if made.kind == kind and not made.undone_at]
