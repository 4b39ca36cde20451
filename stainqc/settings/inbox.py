"""An `[inbox.NAME]` table."""

from datetime import date
from pathlib import Path
from typing import Any

from .identity import IdentitySettings
from .table import Mpp, Table


class InboxSettings(Table):
    path: Path
    """The folder to watch. It may be read-only."""
    mpp: Mpp | None = None
    """Replaces the general `mpp` for this inbox."""
    stage: dict[str, dict[str, Any]] = {}
    """Stage settings, such as thresholds, that differ for this inbox."""
    identity: IdentitySettings | None = None
    """Replaces the general `[identity]` for this inbox."""
    baseline_from: date | None = None
    """Stain drift is measured from the first slides on or after this day."""
