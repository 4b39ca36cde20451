"""`stainqc train stain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo


def train(
    slides: Annotated[
        Path,
        Argument(
            exists=True, dir_okay=False, help="A CSV table with the columns file, stain and mpp."
        ),
    ],
    out: Annotated[
        Path, Option(dir_okay=False, help="The model to write, ending in .onnx.")
    ] = Path("stain.onnx"),
    examples: Annotated[int, Option(min=16, help="How many examples to make.")] = 21_000,
    extractor: Annotated[
        Path | None, Option(help="A ResNet-18 state dict, in place of the shipped model's layers.")
    ] = None,
) -> None:
    """Train the network that tells stains apart, on your slides and on restained copies."""
    from .training.recipe import train_recognizer
    from .training.sources import read_sources

    train_recognizer(read_sources(slides), out, examples, extractor)
    echo(f"Wrote {out}. Select it with `model` under [stage.stain] in the settings.")
