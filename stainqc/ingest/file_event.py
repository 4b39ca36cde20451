"""What is learnt by looking at a slide's files."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from .signature import Stamp


@dataclass(frozen=True)
class FileEvent:
    path: str
    """Under its inbox or given folder."""
    stamp: Stamp | None
    """None when the slide has gone."""
    signature: str | None = None
    """None while its files are still changing."""
    obstacle: str | None = None
    """Why its files cannot be read for now."""
    first_seen: datetime = field(default_factory=lambda: datetime.now(UTC))
