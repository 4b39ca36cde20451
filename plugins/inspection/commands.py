"""The command line of the recipe. It imports no torch until it runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option


def training_command(stage: str) -> Callable[..., None]:
    """`stainqc train STAGE`: the tissue and ink stages use the same network."""

    def train(
        out: Annotated[Path, Option(help="The model to write, ending in .onnx.")],
        inked: Annotated[
            list[Path] | None, Option(help="A folder of slides or pictures with pen. Repeatable.")
        ] = None,
        clean: Annotated[
            list[Path] | None, Option(help="A folder of slides or pictures with none. Repeatable.")
        ] = None,
        steps: Annotated[int, Option(min=1, help="Steps in all, earlier runs included.")] = 20_000,
        minutes: Annotated[
            float | None, Option(min=0.001, help="Finish within this much training time instead.")
        ] = None,
        batch: Annotated[int, Option(min=1, help="Crops in each step.")] = 48,
        checkpoint: Annotated[
            Path | None, Option(help="Where to save and resume. By default, beside the model.")
        ] = None,
        start_from: Annotated[
            Path | None,
            Option(help="The checkpoint of an earlier training, whose weights to start with."),
        ] = None,
        seed: Annotated[int, Option(help="Seeds the weights and the crops.")] = 0,
    ) -> None:
        from .training.recipe import train_segmenter

        train_segmenter(
            inked or (),
            clean or (),
            out,
            checkpoint=checkpoint,
            start_from=start_from,
            steps=steps,
            minutes=minutes,
            batch=batch,
            seed=seed,
        )
        print(f"Wrote {out}. Select it with `model` under [stage.{stage}] in the settings.")

    train.__doc__ = (
        f"Train the {stage} stage's model on your own slides.\n\n"
        "Plain cases are labelled by colour and shape, and generated ink is laid over the rest. "
        "A mask NAME.ink.png or NAME.tissue.png beside a slide replaces those labels. "
        "Run it again to resume."
    )
    return train


train_tissue, train_ink = training_command("tissue"), training_command("ink")
