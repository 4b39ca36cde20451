"""What a folder and a DICOMweb server have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Protocol

from stainqc.store.delivery_queue import Holder

from .payload import Payload


@dataclass(frozen=True)
class Address:
    names: dict[str, PurePath]
    """Where each entry of the staged copy goes."""
    is_there: bool = False
    """The slide is there already, so nothing need be sent."""

    @property
    def name(self) -> PurePath:
        """The last entry to appear is the one by which the slide is opened."""
        return [*self.names.values()][-1]


class Target(Protocol):
    """Each method raises StainQCError or OSError, whose message tells a person the cause."""

    staging_root: Path
    """Where whole copies wait to be handed over. It outlasts a restart."""
    mount_point: str | None

    def check(self) -> None:
        """Raises if no slide could be delivered now."""

    def address(self, payload: Payload, holder_of: Callable[[PurePath], Holder]) -> Address: ...

    def seal(self, staging: Path, address: Address) -> str:
        """Completes a staged copy, and returns the name that it will have."""

    def is_sealed(self, staging: Path) -> bool: ...

    def has_begun(self, staging: Path) -> bool:
        """Whether any part of a sealed copy has been handed over."""

    def hand_over(self, staging: Path) -> None:
        """Hands over whatever of a sealed copy has not been yet, so it may be called again."""
