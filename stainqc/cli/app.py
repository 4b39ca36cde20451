"""The `stainqc` command. Each command imports what it needs when it runs, so help is quick."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable
from importlib.metadata import entry_points, version
from typing import Annotated

import typer

from stainqc.errors import BackendError, PluginError, StainQCError, UsageError, how_to_install

from . import calibrate, doctor, manage, plugins, process, report, results, tiles

_TRAIN_EXTRA = {"torch", "onnx", "sklearn", "skimage", "matplotlib", "scipy"}
_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Check slides": (process.watch, process.run, process.demo, process.serve),
    "Read results": (results.status, results.show, report.report, results.export, tiles.tiles),
    "Change results": (manage.retry, manage.rejudge, manage.link, manage.forget),
    "Set up": (doctor.doctor, calibrate.calibrate),
}
_ALLOCATIONS_A_COLLECTION = 50_000
MODELS_PANEL = "Models"
_GROUPS = {"train": "Train a model on your own slides.", "evaluate": "Measure a model's quality."}


def build() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_start)
    for panel, commands in _PANELS.items():
        for command in commands:
            app.command(rich_help_panel=panel)(command)
    app.add_typer(plugins.app, name="plugins", rich_help_panel="Set up")
    _add_offered(app, "stainqc.commands")
    for name, summary in _GROUPS.items():
        group = typer.Typer(no_args_is_help=True, help=summary)
        if name in sys.argv[1:2]:
            _add_offered(group, f"stainqc.{name}")
        app.add_typer(group, name=name, rich_help_panel=MODELS_PANEL)
    return app


def main() -> None:
    # Much of a short command would go to collecting garbage among the libraries' objects.
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    atexit.register(gc.freeze)
    # Pydantic would search every installed package for plugins of its own.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # A terminal's encoding may lack µ or a name's letters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build()(prog_name="stainqc")
    except StainQCError as error:
        _fail(str(error), 2 if isinstance(error, UsageError | BackendError | PluginError) else 1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _fail(f"{place}{error.strerror or error}.", 1)
    except ModuleNotFoundError as error:
        if error.name not in _TRAIN_EXTRA:
            raise
        _fail(f"This needs {error.name}. {how_to_install('train')}", 2)


def _fail(message: str, status: int) -> None:
    from .terminal import harmless

    print(f"Error: {harmless(message)}", file=sys.stderr)
    sys.exit(status)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"stainqc {version('stainqc')}")
        raise typer.Exit


def _start(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print it.")
    ] = False,
) -> None:
    """Quality control, ink removal and stain normalization for scanned slides."""
    if context.invoked_subcommand in {own.__name__ for panel in _PANELS.values() for own in panel}:
        # These do their sums in workers, and numpy would start a spinning thread for each core.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Scripts poll `status`, which logs nothing, and the logger is slow to import.
    if "--help" not in sys.argv and context.invoked_subcommand != "status":
        from stainqc.logs import configure_logs, survive_write_errors

        survive_write_errors("stderr")
        configure_logs()


def _add_offered(app: typer.Typer, group: str) -> None:
    for entry in sorted(entry_points(group=group)):
        try:
            app.command(entry.name, rich_help_panel=MODELS_PANEL)(entry.load())
        except Exception as error:
            print(f"The command {entry.name} did not load: {error}", file=sys.stderr)
