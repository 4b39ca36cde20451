"""The command line of the recipe. It imports no torch until it runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option


def training_command(design: str, purpose: str, selection: str) -> Callable[..., None]:
    def train(
        out: Annotated[Path, Option(help="The model to write, ending in .onnx.")],
        inked: Annotated[
            list[Path] | None, Option(help="A folder of slides or pictures with pen. Repeatable.")
        ] = None,
        clean: Annotated[
            list[Path] | None,
            Option(help="A folder of slides or pictures without pen. Repeatable."),
        ] = None,
        steps: Annotated[int, Option(min=1, help="Steps in all, earlier runs included.")] = 20_000,
        minutes: Annotated[
            float | None, Option(min=0.001, help="Finish within this much training time.")
        ] = None,
        batch: Annotated[int, Option(min=1, help="Patches in each step.")] = 48,
        checkpoint: Annotated[
            Path | None, Option(help="Where to save and resume. By default, beside the model.")
        ] = None,
        start_from: Annotated[
            Path | None,
            Option(help="The model to start from, in place of the one that ships."),
        ] = None,
        blend: Annotated[
            float,
            Option(
                min=0, max=1, help="How far to move from the starting weights to the trained ones."
            ),
        ] = 1.0,
        seed: Annotated[int, Option(help="The seed for random choices.")] = 0,
    ) -> None:
        from .training.designs import DESIGNS
        from .training.recipe import train_network

        train_network(
            DESIGNS[design],
            inked or (),
            clean or (),
            out,
            checkpoint=checkpoint,
            start_from=start_from,
            steps=steps,
            minutes=minutes,
            batch=batch,
            blend=blend,
            seed=seed,
        )
        print(f"Wrote {out}. Select it with {selection} in the settings.")

    train.__doc__ = (
        f"Train {purpose}.\n\n"
        "Labels are optional: put a mask such as NAME.ink.png beside a slide. "
        "Run it again to resume."
    )
    return train


train_tissue, train_ink, train_artefacts = (
    training_command(design, f"the {stage} stage's model", f"`model` under [stage.{stage}]")
    for stage, design in (
        ("tissue", "tissue_and_pen"),
        ("ink", "tissue_and_pen"),
        ("artefacts", "faults"),
    )
)
train_close_up = training_command(
    "close_up",
    "the model that confirms findings at high power",
    "`close_up_model` under [stage.tissue], [stage.ink] and [stage.artefacts]",
)
