"""`stainqc doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import Backend, Config


def doctor(
    inboxes: Annotated[
        list[Path] | None, typer.Argument(help="Inboxes to check, if not those in the settings.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The results folder.")] = None,
    config: Config = None,
    backend: Backend = None,
) -> None:
    """Check the decoder, plugins, models, GPU, folders, disk and database."""
    from stainqc.doctor.machine import examine_machine
    from stainqc.pipeline.report import printable
    from stainqc.settings import load_settings

    settings = load_settings(config, backend=backend)
    sound = True
    for check in examine_machine(settings, out, inboxes or ()):
        sound &= check.ok
        mark = typer.style("ok   ", fg="green") if check.ok else typer.style("FAULT", fg="red")
        typer.echo(f"{mark} {check.name:<9}{printable(check.found)}")
        if check.fix:
            typer.echo(f"{'':<15}{check.fix}")
    raise typer.Exit(0 if sound else 1)
