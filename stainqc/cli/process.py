"""The commands that take slides in."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import Backend, Cluster, Config, Host, Mpp, Out, Port, Workers
from .progress import finish, on_signals

if TYPE_CHECKING:
    from stainqc.settings import Settings


def watch(
    out: Out,
    inboxes: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[INBOX]...", help="Folders to watch, if not those in the settings."
        ),
    ] = None,
    config: Config = None,
    host: Host = None,
    port: Port = None,
    settle: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Seconds that files must be unchanged.")
    ] = None,
    mpp: Mpp = None,
    workers: Workers = None,
    backend: Backend = None,
    cluster: Cluster = None,
) -> None:
    """Check every slide that lands in the inboxes, until stopped."""
    from stainqc.settings import load_settings

    flags = {"host": host, "port": port, "settle_seconds": settle, "mpp": mpp, "workers": workers}
    settings = load_settings(config, backend=backend, cluster=cluster, **flags)
    _watch(inboxes or [], out, settings)


def run(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Slides, images or folders.")
    ],
    out: Out,
    config: Config = None,
    mpp: Mpp = None,
    manifest: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="A table of slides' mpp, stain, identifier and case."),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The table's text encoding, such as cp1252.")
    ] = None,
    stages: Annotated[
        str | None, typer.Option(metavar="A,B", help="Run only these stages and what they need.")
    ] = None,
    no_render: Annotated[
        bool, typer.Option("--no-render", help="Write no corrected slides.")
    ] = False,
    workers: Workers = None,
    backend: Backend = None,
    cluster: Cluster = None,
) -> None:
    """Check these slides and return. What is already done is skipped."""
    from stainqc.daemon.workers.forked import forked_workers
    from stainqc.settings import load_settings

    flags = {
        "mpp": mpp,
        "stages": stages,
        "render": False if no_render else None,
        "workers": workers,
    }
    settings = load_settings(config, backend=backend, cluster=cluster, **flags)
    with forked_workers(settings, len(paths) if all(map(os.path.isfile, paths)) else None):
        from stainqc.daemon.batch import batch_of

        with batch_of(paths, out, settings, manifest=manifest, encoding=encoding) as batch:
            finish(batch)


def demo(
    folder: Annotated[Path, typer.Argument(help="Where the inbox and the results go.")] = Path(
        "demo"
    ),
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Another results folder.")] = None,
    port: Port = None,
) -> None:
    """Watch an inbox that starts with a few generated slides."""
    from stainqc.settings import load_settings
    from stainqc.testing.samples import write_samples

    from .terminal import say

    settings, inbox = load_settings(port=port), folder / "inbox"
    if not inbox.exists():
        say("Generating sample slides...")
        write_samples(inbox)
    _watch([inbox], out or folder / "results", settings)


def serve(out: Out, config: Config = None, host: Host = None, port: Port = None) -> None:
    """Serve the review page for finished results, with no daemon."""
    from stainqc.settings import load_settings
    from stainqc.store.database import Database
    from stainqc.web.app import create_app
    from stainqc.web.server import Listener

    from .terminal import say

    settings = load_settings(config, host=host, port=port)
    on_signals(lambda: sys.exit(0))
    with Database(out, settings) as database, Listener(settings) as listener:
        say("Review at ", (listener.settings.page_url, "bold"))
        listener.serve(create_app(out, database, settings))


def _watch(inboxes: Sequence[Path], out: Path, settings: "Settings") -> None:
    from stainqc.daemon.service import watching
    from stainqc.logs import survive_write_errors
    from stainqc.web.app import create_app
    from stainqc.web.server import Listener

    from .terminal import say

    survive_write_errors("stdout")  # a daemon's goes to its log
    on_signals(lambda: sys.exit(0))  # until there is a loop to stop
    with Listener(settings) as listener:
        settings = listener.settings
        with watching(inboxes, out, settings) as service:
            loop = service.loop
            on_signals(loop.ask_to_stop)
            with listener.in_background(create_app(out, loop.database, settings, service)):
                for inbox in loop.inboxes.values():
                    say("Drop slides in  ", (str(inbox.root), "bold"))
                say("Results go to   ", (str(loop.results.slides), "bold"))
                say("Review them at  ", (listener.settings.page_url, "bold"))
                service.run()
