"""The interface of a format's reader, and the readers that plugins have added."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from .source import Source


class Reader(ABC):
    """Opens the scan in one kind of file. It never gives the label or the macro image."""

    name: ClassVar[str]
    extensions: ClassVar[tuple[str, ...]] = ()
    """Lower-case, with the dot. Files that end so are taken for slides."""

    def recognises(self, path: Path) -> bool:
        """False leaves the file to the next reader."""
        return path.suffix.lower() in self.extensions

    def parts(self, path: Path) -> Iterable[Path]:
        """The slide's other files, as far as they are there. A change to one has it redone."""
        return ()

    def check(self, path: Path) -> None:  # noqa: B027  (many formats can tell only by opening)
        """Raises DamagedSlide if the slide is not all there, so that a copy is waited for."""

    @abstractmethod
    def open(self, path: Path, plane: int) -> Source:
        """The scan at a focal plane, counted from 0. Raises DamagedSlide or UnsupportedSlide."""


# Held for the whole process, because inboxes are searched and tiles are read in threads.
_added: tuple[Reader, ...] | None = None


def use_readers(readers: Iterable[Reader]) -> None:
    global _added
    _added = tuple(readers)


def added_readers() -> tuple[Reader, ...]:
    return _added or ()


def readers_are_chosen() -> bool:
    return _added is not None
