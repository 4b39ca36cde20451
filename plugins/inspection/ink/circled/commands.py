"""`stainqc train circled`."""

from pathlib import Path
from typing import Annotated

import typer


def train(
    folder: Annotated[
        Path,
        typer.Argument(
            exists=True,
            file_okay=False,
            help="Inked slides, each with a NAME-circled.png that is white outside the line.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the model and its checkpoint.")],
    steps: Annotated[int, typer.Option(min=1)] = 1500,
    minutes: Annotated[float | None, typer.Option(min=0.001, help="Stop after this long.")] = None,
    batch: Annotated[int, typer.Option(min=2)] = 32,
    mpp: Annotated[float | None, typer.Option(help="For files that state no scale.")] = None,
) -> None:
    """Train the network that finds the tissue inside a pen line. Run it again to resume."""
    from . import recipe
    from .examples import framed_examples, labelled_slides

    model = out / "circled.onnx"
    recipe.train(framed_examples(labelled_slides(folder), mpp), model, steps, minutes, batch)
    typer.echo(f"Wrote {model}.")
