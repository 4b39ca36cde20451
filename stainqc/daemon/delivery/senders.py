"""Sets up a sender for each `[deliver.NAME]` table."""

import itertools
import os
from collections.abc import Callable, Collection
from pathlib import Path

import structlog

from stainqc.daemon.workers.executors import Executor, InlineExecutor
from stainqc.errors import UsageError
from stainqc.settings import DeliverSettings, Settings
from stainqc.store.database import Database
from stainqc.store.delivery_queue import DeliveryQueue
from stainqc.store.destinations import count_left_behind, take_up_destinations
from stainqc.store.folder import ResultsFolder

from .folder import Folder
from .payload_writer import PayloadWriter
from .sender import Sender
from .target import Target

log = structlog.get_logger()


def refuse_circles(settings: Settings, out: Path, searched: Collection[Path]) -> None:
    """`searched` are the folders whose every slide is taken in."""
    results, names = ResultsFolder(out), settings.inbox_names()
    for name, own in settings.deliver.items():
        if own.folder is None:
            continue
        folder = own.folder.resolve()
        if folder == results.root or folder.is_relative_to(results.slides):
            raise UsageError(f"Setting deliver.{name}.to: results are written to {folder}.")
        # The slides of each of several sources go into a folder of that source's name.
        by_source = [folder / names.get(root, root.name) for root in searched]
        for place, root in itertools.product([folder, *by_source * (len(searched) > 1)], searched):
            if place.is_relative_to(root):
                raise UsageError(
                    f"Setting deliver.{name}.to: slides would go to {place}, which is inside "
                    f"{root}, so each one would be taken in again."
                )


def target_of(own: DeliverSettings, results: ResultsFolder, mount_point: bytes | None) -> Target:
    if own.folder:
        return Folder(own.folder, os.fsdecode(mount_point) if mount_point else None)
    from .dicomweb import DicomWeb  # slow to import

    return DicomWeb(own, results.outgoing)


def senders_for(
    settings: Settings,
    results: ResultsFolder,
    database: Database,
    executor: Executor,
    batch: str | None,
    wake_loop: Callable[[], None],
) -> list[Sender]:
    senders, threads, inline = [], executor.threads(1), isinstance(executor, InlineExecutor)
    with database.writing.begin() as session:
        for destination, is_new in take_up_destinations(session, settings.deliver):
            own = settings.deliver[destination.name]
            if is_new and not batch and (count := count_left_behind(session, destination, own)):
                event = "earlier slides do not go to a new destination unless its `since` says so"
                log.warning(event, destination=destination.name, slides=count)
            target = target_of(own, results, destination.mount_point)
            writer = PayloadWriter(own, destination.token, settings, results, threads, inline)
            queue = DeliveryQueue(destination.name, own.what == "corrected", batch)
            senders.append(Sender(destination, target, writer, queue, database, wake_loop))
    return senders
