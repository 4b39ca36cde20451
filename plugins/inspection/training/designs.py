"""What each `stainqc train` command of these stages trains, and on what kind of picture."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..networks.maps import CLOSE_UP_MODEL, OVERVIEW_MODEL, TILE
from .network import CloseUp, Network, Segmenter


@dataclass(frozen=True)
class Design:
    network: Callable[[], Network]
    shipped: Path
    branch: str
    """The part of the network that learns, or nothing for all of it."""
    rate: float
    side: int
    """Of a training crop."""
    inked_share: float
    """The crops that get outlines, look-alikes and pen. The rest stay nearly as scanned."""
    faults: Mapping[str, float]
    """How many of each kind are drawn on a crop, on average."""
    zooms: tuple[float, float] = (1, 1)
    """How many times larger than on an overview they are, on the inked crops and on the rest."""
    halvings: Sequence[float] = tuple(0.6**count for count in range(7))
    """How often an example is drawn at its own size, at half of it, and so on."""
    real_fault_weight: float = 0
    """A place with a real fault counts as this many more places."""
    misses: Mapping[str, float] = field(default_factory=dict)
    """A missed pixel of these maps counts as this many false ones."""
    showings: int = 5
    """How often a crop is shown. Composing it costs more than learning from it."""

    @property
    def is_close(self) -> bool:
        return self.zooms[0] > 1


DESIGNS = {
    "tissue_and_pen": Design(
        Segmenter,
        OVERVIEW_MODEL,
        "tissue_and_pen",
        rate=1.5e-4,
        side=160,
        inked_share=0.7,
        faults={"fold": 0.2, "bubble": 0.2, "edge": 0.1, "dust": 0.15},
    ),
    # The overview only proposes faults, so it had better see too many.
    "faults": Design(
        Segmenter,
        OVERVIEW_MODEL,
        "faults",
        rate=1.5e-3,
        side=128,
        inked_share=0.08,
        faults={"fold": 0.6, "bubble": 0.45, "edge": 0.12, "dust": 0.16},
        halvings=(0.7, 1, 0.3, 0.06),
        real_fault_weight=8,
        misses={"fold": 2.5, "bubble": 1.5, "edge": 1.5, "dust": 2},
        showings=8,
    ),
    "close_up": Design(
        CloseUp,
        CLOSE_UP_MODEL,
        "",
        rate=4e-4,
        side=TILE,
        inked_share=0.28,
        faults={"fold": 0.28, "bubble": 0.16, "edge": 0.05, "dust": 0.1},
        zooms=(5, 2.4),
        halvings=(1, 0.1),
        real_fault_weight=1,
        showings=4,
    ),
}
