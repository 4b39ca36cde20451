"""A folder as a destination. A slide appears in it by rename, and replaces nothing.

The rename also takes the copy out of its staging folder. So after a crash it is known whether a
slide was handed over, even if an importer has since taken it away.
"""

import ctypes
import errno
import itertools
import json
import os
from collections.abc import Callable
from pathlib import Path, PurePath

from stainqc.errors import StainQCError
from stainqc.ingest.place import Place, is_empty
from stainqc.store.delivery_queue import Holder
from stainqc.store.folder import sync

from .payload import Payload
from .target import Address

_MANIFEST = "manifest"
# From Linux's fcntl.h and fs.h.
_AT_FDCWD, _RENAME_NOREPLACE = -100, 1


class Folder:
    def __init__(self, root: Path, mount_point: str | None = None) -> None:
        """`mount_point` is where the folder was last known to be mounted."""
        self.root = self.staging_root = root
        self.mount_point = mount_point

    def check(self) -> None:
        # It is not made here: slides would be lost beneath a share that is mounted later.
        if not self.root.is_dir():
            raise StainQCError(f"There is no folder {self.root}. Make it, or mount its share.")
        real = self.root.resolve()
        place = Place.of(real)
        if self.mount_point and real.is_relative_to(self.mount_point):
            earlier = Place(self.mount_point, place.inode)
            if earlier.was_left_for(place, held_slides=False) and is_empty(real):
                raise StainQCError(
                    f"{self.mount_point} is no longer mounted. If that is meant, put any file in "
                    f"{self.root}."
                )
        if not os.access(real, os.W_OK | os.X_OK):
            raise StainQCError(f"The folder {self.root} is read-only for this user.")
        self.mount_point = place.mount_point

    def address(self, payload: Payload, holder_of: Callable[[PurePath], Holder]) -> Address:
        """A name that stainqc gave out yields a numbered one. A stranger's file is an error."""
        for number in itertools.count(1):
            names = payload.names(number)
            holder = holder_of(Address(names).name)
            if holder == "another slide":
                continue
            taken = [name for name in names.values() if os.path.lexists(self.root / name)]
            if not taken or payload.is_at(self.root, names):
                break
            if holder is None:
                raise _taken(self.root / taken[-1])
        return Address(names, is_there=bool(taken))

    def seal(self, staging: Path, address: Address) -> str:
        names = {entry: str(name) for entry, name in address.names.items()}
        (staging / _MANIFEST).write_text(json.dumps(names), "ascii")
        return str(address.name)

    def is_sealed(self, staging: Path) -> bool:
        return (staging / _MANIFEST).is_file()

    def has_begun(self, staging: Path) -> bool:
        return not all((staging / entry).exists() for entry in _names_in(staging))

    def hand_over(self, staging: Path) -> None:
        for entry, name in _names_in(staging).items():
            target = self.root / name
            if (staging / entry).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                _rename_without_replacing(staging / entry, target)
            if target.parent.is_dir():
                sync(target.parent)
        sync(staging)  # it raises if the share has gone, where nothing seems to exist


def _names_in(staging: Path) -> dict[str, str]:
    return json.loads((staging / _MANIFEST).read_text("ascii"))


def _rename_without_replacing(entry: Path, target: Path) -> None:
    if rename := getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None):
        if not rename(_AT_FDCWD, bytes(entry), _AT_FDCWD, bytes(target), _RENAME_NOREPLACE):
            return
        if ctypes.get_errno() == errno.EEXIST:
            raise _taken(target)
    # NFS cannot do that in one step. Any other fault is met again here.
    if os.path.lexists(target):
        raise _taken(target)
    entry.rename(target)


def _taken(target: Path) -> StainQCError:
    return StainQCError(
        f"The name {target} is already taken. Nothing was replaced, and the slide is delivered "
        "once the name is free."
    )
