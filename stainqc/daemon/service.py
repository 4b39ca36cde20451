"""`watch`: inboxes, for ever."""

import functools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import or_, select

from stainqc.errors import UsageError
from stainqc.ingest.inbox import Inbox
from stainqc.ingest.place import Place
from stainqc.ingest.tracker import Tracker
from stainqc.pipeline.plan import Plan
from stainqc.settings import Settings
from stainqc.store.models import Slide
from stainqc.store.naming import source_for

from .assembly import assembled
from .delivery.senders import refuse_circles
from .health import faults_of, warnings_of
from .loop import Loop
from .metrics import Metrics


@dataclass(frozen=True)
class Service:
    loop: Loop
    metrics: Metrics

    def run(self) -> None:
        while not self.loop.stopping:
            self.loop.step()
            self.loop.rest()

    def faults(self) -> list[str]:
        return list(faults_of(self.loop))

    def warnings(self) -> list[str]:
        return list(warnings_of(self.loop))


@contextmanager
def watching(folders: Sequence[Path], out: Path, settings: Settings) -> Iterator[Service]:
    """Watches `folders` if there are any, and else the settings' inboxes."""
    named = settings.inbox_names()
    roots = list(dict.fromkeys(folder.resolve() for folder in folders)) or list(named)
    _check_roots(roots, named)
    refuse_circles(settings, out, roots)
    with assembled(out, settings, roots, batch=False) as loop:
        loop.inboxes.update(_inbox(loop, root, named.get(root), len(roots) > 1) for root in roots)
        metrics = Metrics(loop)
        loop.listeners.append(metrics.count)
        for inbox in loop.inboxes.values():
            inbox.start()
        try:
            yield Service(loop, metrics)
        finally:
            for inbox in loop.inboxes.values():
                inbox.stop()


def _check_roots(roots: Sequence[Path], named: dict[Path, str]) -> None:
    if not roots:
        raise UsageError("Name a folder to watch, or add an [inbox.NAME] table to the settings.")
    for root in roots:
        # An inbox in the settings may be a share that is not mounted yet; a typed one is a slip.
        if root not in named and not root.is_dir():
            raise UsageError(f"There is no folder {root} to watch.")
        if outer := set(root.parents) & set(roots):
            raise UsageError(f"The inbox {root} is inside the inbox {min(outer)}.")


def _inbox(loop: Loop, root: Path, name: str | None, prefixed: bool) -> tuple[int, Inbox]:
    settings = loop.settings
    with loop.database.writing.begin() as session:
        source = source_for(session, root, name, prefixed=prefixed)
        present = or_(
            Slide.stamp.is_not(None), Slide.finished_at.is_(None), Slide.due_at.is_not(None)
        )
        rows = session.execute(
            select(Slide.path, Slide.stamp).filter_by(source_id=source.id).where(present)
        )
        tracker = Tracker(
            root,
            ((os.fsdecode(path), stamp) for path, stamp in rows),
            Plan.of(settings.for_source(source.inbox)).sidecars,
            settings.settle_seconds,
            functools.partial(loop.tell, source.id),
        )
    place = Place(**source.place) if source.place else None
    return source.id, Inbox(source.name, root, tracker, settings.scan_seconds, place)
