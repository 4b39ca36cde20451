"""`stainqc train focus`."""

from pathlib import Path
from typing import Annotated

import typer


def train(
    fields: Annotated[
        Path,
        typer.Argument(
            exists=True,
            dir_okay=False,
            help="A CSV table of sharp images, with the columns file and mpp.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(dir_okay=False, help="The model to write, ending in .onnx.")
    ] = Path("focus.onnx"),
    cells: Annotated[int, typer.Option(min=64, help="How many examples to make.")] = 1_200_000,
    steps: Annotated[
        int, typer.Option(min=1, help="Steps in all, earlier runs included.")
    ] = 30_000,
    minutes: Annotated[
        float | None, typer.Option(min=0.001, help="Finish within this much training time.")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, help="Processes that make examples.")] = 3,
) -> None:
    """Train the focus network on sharp fields, which it blurs by itself."""
    from .training import recipe

    recipe.train(fields, out, cells, steps, minutes, workers)
    typer.echo(f"Wrote {out}. Select it with `model` under [stage.focus] in the settings.")
