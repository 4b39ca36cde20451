"""Puts a loop together, and takes it apart in the right order."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import structlog

from stainqc.errors import UsageError, how_to_install
from stainqc.inference.backends import serving
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.plugins import load_plugins
from stainqc.settings import Settings
from stainqc.store.database import Database
from stainqc.store.folder import ResultsFolder

from .loop import Loop
from .publisher import publishing
from .workers.executors import Executor, InlineExecutor, LocalExecutor

log = structlog.get_logger()


@contextmanager
def assembled(
    out: Path, settings: Settings, roots: Sequence[Path], *, batch: bool, inline: bool = False
) -> Iterator[Loop]:
    """Holds the lock on `out` meanwhile. `roots` are the folders that slides are read from."""
    variants = [settings.for_source(name) for name in (None, *settings.inbox)]
    for variant in variants:
        Plan.of(variant).check_models()
    plugins = load_plugins(settings.plugins)
    for name, error in plugins.errors.items():
        log.error("a plugin did not load, so no slide will pass", plugin=name, cause=error)
    results = ResultsFolder(out)
    results.refuse_inputs_inside(roots)
    with ExitStack() as stack:
        served = None if settings.cluster else stack.enter_context(serving(settings.backend))
        stack.enter_context(results.locked())
        database = stack.enter_context(Database(results.root, settings, create=True))
        publisher = stack.enter_context(
            publishing(results, database, settings, serves_page=not batch)
        )
        executor: Executor
        if served is None:
            executor = _cluster(str(settings.cluster), variants, [results.root, *roots], batch)
        elif inline:
            executor = InlineExecutor(served.name)
        else:
            executor = LocalExecutor(settings.workers, served, batch=batch)
        token = uuid.uuid4().hex if batch else None
        loop = Loop(publisher, database, settings, executor, token)
        stack.callback(loop.stop)
        yield loop


def _cluster(
    address: str, variants: Sequence[Settings], folders: Sequence[Path], batch: bool
) -> Executor:
    try:
        from .workers.cluster import ClusterExecutor
    except ImportError:
        raise UsageError(f"--cluster needs Dask. {how_to_install('cluster')}") from None
    present = [folder for folder in folders if os.path.isdir(folder)]
    return ClusterExecutor(address, variants, present, can_wait=not batch)
