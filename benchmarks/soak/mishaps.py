"""Faults of the machine that the soak brings about, each for the length of a `with` block."""

import os
import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

Mishap = Callable[[Path, Path, random.Random], AbstractContextManager[None]]
"""It is given the inbox and the results folder."""


def bound_by_permissions() -> list[str]:
    """The start of a command that a file's mode can stop, even when root runs it."""
    dropped = "-dac_override,-dac_read_search"
    return (
        ["setpriv", "--bounding-set", dropped, "--inh-caps", dropped] if os.geteuid() == 0 else []
    )


@contextmanager
def lost_mount(inbox: Path, out: Path, chance: random.Random) -> Iterator[None]:
    share = inbox.rename(inbox.with_name("unmounted"))
    inbox.mkdir()
    yield
    share.replace(inbox)


def unreadable_slide(inbox: Path, out: Path, chance: random.Random) -> AbstractContextManager[None]:
    return _with_mode(chance.choice(sorted(inbox.iterdir())), 0)


def read_only_results(
    inbox: Path, out: Path, chance: random.Random
) -> AbstractContextManager[None]:
    return _with_mode(chance.choice([out, out / "slides"]), 0o555)


@contextmanager
def _with_mode(path: Path, mode: int) -> Iterator[None]:
    before = path.stat().st_mode
    path.chmod(mode)
    yield
    path.chmod(before)


MISHAPS: tuple[Mishap, ...] = (lost_mount, unreadable_slide, read_only_results)
