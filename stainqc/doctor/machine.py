"""All the checks, in the order in which a slide would meet their faults."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from stainqc.settings import Settings

from .check import Check


def examine_machine(
    settings: Settings, out: Path | None = None, inboxes: Sequence[Path] = ()
) -> Iterator[Check]:
    """`inboxes` replace the settings' own. Without `out`, no results folder is checked."""

    # Each group imports its own libraries, so that one which is broken is a finding too.
    def decoder() -> Iterator[Check]:
        from .decoder import check_decoder

        yield check_decoder()

    def stages() -> Iterator[Check]:
        from .stages import check_stages

        return check_stages(settings)

    def storage() -> Iterator[Check]:
        from .storage import check_storage

        folders = inboxes or [inbox.path for inbox in settings.inbox.values()]
        return check_storage(settings, out, folders)

    for group in decoder, stages, storage:
        yield from _guarded(group)


def _guarded(group: Callable[[], Iterable[Check]]) -> Iterator[Check]:
    try:
        yield from group()
    except Exception as error:
        found = f"The check itself failed. {type(error).__name__}: {error}"
        yield Check(group.__name__, False, found, "Install stainqc again in a new environment.")
