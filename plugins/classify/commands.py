"""`stainqc train classifier` and `stainqc study`."""

from pathlib import Path
from typing import Annotated

import typer

_TABLE, _TRAINING = "Label table", "Training"

Patches = Annotated[
    Path,
    typer.Argument(
        help="A CSV table with file, label, centre and slide columns, or a folder laid out as "
        "LABEL/image, CENTRE/LABEL/image or CENTRE/SLIDE/LABEL/image."
    ),
]
Column = Annotated[
    str | None,
    typer.Option(help="That column's heading, if it is unusual.", rich_help_panel=_TABLE),
]
Encoding = Annotated[
    str, typer.Option(help="The table's text encoding, such as cp1252.", rich_help_panel=_TABLE)
]
Crop = Annotated[
    int | None,
    typer.Option(min=1, help="Use this many central pixels a side.", rich_help_panel=_TRAINING),
]
BatchSize = Annotated[
    int, typer.Option(min=2, help="Patches in each step.", rich_help_panel=_TRAINING)
]
EpochSteps = Annotated[
    int | None,
    typer.Option(
        min=1,
        help="Steps between validations. By default one pass, within 50 to 1,000.",
        rich_help_panel=_TRAINING,
    ),
]
MaxEpochs = Annotated[
    int, typer.Option(min=1, help="The most epochs to train for.", rich_help_panel=_TRAINING)
]
Seed = Annotated[
    int,
    typer.Option(min=0, max=2**32, help="The seed for random choices.", rich_help_panel=_TRAINING),
]
Mpp = Annotated[float | None, typer.Option(min=0.1, max=60, help="The patches' µm a pixel.")]
OwnModel = Annotated[
    Path | None,
    typer.Option(exists=True, dir_okay=False, help="Your own model for this normalization."),
]


def train(
    patches: Patches,
    mpp: Mpp = None,
    out: Annotated[
        Path, typer.Option(dir_okay=False, help="The model to write, ending in .onnx.")
    ] = Path("classifier.onnx"),
    augmentation: Annotated[
        str,
        typer.Option(help="basic, morphology, bc, hsv-light, hsv-strong, hed-light or hed-strong."),
    ] = "hed-light",
    normalization: Annotated[
        str, typer.Option(help="The normalize stage's method, to classify corrected pixels.")
    ] = "identity",
    template: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="The normalize stage's template, if set."),
    ] = None,
    normalizer_model: OwnModel = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.001, help="Stop after the epoch that passes this time.")
    ] = None,
    crop: Crop = None,
    batch_size: BatchSize = 64,
    epoch_steps: EpochSteps = None,
    max_epochs: MaxEpochs = 100,
    seed: Seed = 0,
    file_column: Column = None,
    label_column: Column = None,
    centre_column: Column = None,
    slide_column: Column = None,
    encoding: Encoding = "utf-8-sig",
) -> None:
    """Train the patch classifier of Tellez et al. The same command resumes after a stop."""
    from .patches.normalized import Normalizing
    from .patches.source import read_patches
    from .training.recipe import Recipe, train_classifier
    from .training.schedule import Schedule

    found = read_patches(patches, encoding, file_column, label_column, centre_column, slide_column)
    normalizing = Normalizing(normalization, mpp, template, normalizer_model)
    schedule = Schedule(batch_size, epoch_steps, max_epochs)
    recipe = Recipe(mpp, augmentation, normalizing, crop, schedule, seed)
    typer.echo(train_classifier(found, out, recipe, minutes))
    if mpp is None:
        typer.echo("No --mpp was given, so set mpp under [stage.classify] to use this model.")


def study(
    patches: Patches,
    out: Annotated[
        Path, typer.Option(file_okay=False, help="The folder for runs, table and plots.")
    ] = Path("study"),
    train_on: Annotated[
        str | None, typer.Option(help="The training centre. By default the largest.")
    ] = None,
    normalizations: Annotated[
        str, typer.Option(help="Some of identity,grayscale,macenko,bejnordi,style,network.")
    ] = "",
    augmentations: Annotated[
        str,
        typer.Option(help="Some of basic,morphology,bc,hsv-light,hsv-strong,hed-light,hed-strong."),
    ] = "",
    repeats: Annotated[int, typer.Option(min=1, max=1000, help="Runs of each combination.")] = 5,
    mpp: Mpp = None,
    style_model: OwnModel = None,
    network_model: OwnModel = None,
    workers: Annotated[int, typer.Option(min=1, help="Classifiers trained at once.")] = 1,
    minutes: Annotated[
        float | None, typer.Option(min=0, help="Start no new run after this long.")
    ] = None,
    narrowing: Annotated[
        int,
        typer.Option(
            min=1, max=8, help="Divide the classifier's filters by this.", rich_help_panel=_TRAINING
        ),
    ] = 1,
    crop: Crop = None,
    batch_size: BatchSize = 64,
    epoch_steps: EpochSteps = None,
    max_epochs: MaxEpochs = 100,
    seed: Seed = 0,
    file_column: Column = None,
    label_column: Column = None,
    centre_column: Column = None,
    slide_column: Column = None,
    encoding: Encoding = "utf-8-sig",
) -> None:
    """Rank augmentations and normalizations by AUC at centres that a classifier never saw.

    The same command resumes after a stop, and can add repeats or combinations.
    """
    from .patches.source import read_patches
    from .study.design import combinations
    from .study.experiment import Protocol, run_study
    from .study.tables import print_ranking
    from .training.schedule import Schedule

    chosen = combinations(normalizations, augmentations)
    found = read_patches(patches, encoding, file_column, label_column, centre_column, slide_column)
    given = {"style": style_model, "network": network_model}
    models = {method: path for method, path in given.items() if path}
    schedule = Schedule(batch_size, epoch_steps, max_epochs)
    protocol = Protocol(train_on, mpp, crop, schedule, seed, models, narrowing)
    ranking, remaining = run_study(found, out, protocol, chosen, repeats, workers, minutes)
    if ranking:
        print_ranking(ranking)
        typer.echo(f"Repeats ranked: {len(ranking.ranks)}. The table and plots are in {out}.")
    if remaining:
        typer.echo(f"Runs left: {remaining}. The same command carries on.")
