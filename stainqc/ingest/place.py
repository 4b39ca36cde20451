"""Where an inbox's folder lies, by which a lost mount is told from an empty inbox."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from .names import is_hidden


@dataclass(frozen=True)
class Place:
    """Not the device's number, which changes whenever a share is mounted again."""

    mount_point: str
    inode: int

    @classmethod
    def of(cls, folder: Path) -> Self:
        mounted = next(path for path in (folder, *folder.parents) if os.path.ismount(path))
        return cls(str(mounted), folder.stat().st_ino)

    def was_left_for(self, now: "Place", *, held_slides: bool) -> bool:
        """Whether an empty folder at `now` is what remains when this place has gone."""
        unmounted = Path(now.mount_point) in Path(self.mount_point).parents
        return unmounted or (held_slides and now != self)


def is_empty(folder: Path) -> bool:
    with os.scandir(folder) as entries:
        return all(is_hidden(entry.name) for entry in entries)
