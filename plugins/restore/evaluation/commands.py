"""`stainqc evaluate ink`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from ..training.patches.cutting import Sources

# Without --train-on, one slide in this many is tested and the others train the classifier.
_TESTED_ONE_IN = 3


def evaluate(
    out: Annotated[Path, Option(help="The report's folder, or its name ending in .html.")],
    slides: Annotated[
        list[Path] | None, Argument(exists=True, help="Slides or folders, inked or not.")
    ] = None,
    clean: Annotated[
        list[Path] | None,
        Option(exists=True, help="A folder of slides or pictures without pen. Repeatable."),
    ] = None,
    method: Annotated[str | None, Option(help="The restorer: field or cyclegan.")] = None,
    model: Annotated[Path | None, Option(exists=True, help="The restorer's model.")] = None,
    config: Annotated[Path | None, Option(help="A TOML settings file.")] = None,
    mpp: Annotated[
        float | None, Option(help="Micrometres a pixel, for files that do not state it.")
    ] = None,
    backend: Annotated[
        str | None, Option(help="What runs the networks: auto, onnxruntime, tensorrt or torch.")
    ] = None,
    fields: Annotated[int, Option(min=1, help="The most fields of each kind from a slide.")] = 4,
    given_masks: Annotated[
        bool, Option("--given-masks", help="Tell the restorer where the generated ink lies.")
    ] = False,
    classifier: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="An earlier run's classifier.onnx.")
    ] = None,
    train_on: Annotated[
        list[Path] | None,
        Option(exists=True, help="Slides to train the classifier on. Unset: two of every three."),
    ] = None,
    steps: Annotated[int, Option(min=1, help="Steps of the classifier's training.")] = 4000,
    minutes: Annotated[
        float | None, Option(min=0.001, help="Finish within this much training time.")
    ] = None,
    batch: Annotated[int, Option(min=4, help="Patches in each step.")] = 128,
) -> None:
    """Run the four validations of Venkatesh et al. on a restorer, into one HTML report."""
    from stainqc import load_settings

    from ..training.patches.cutting import Sources
    from . import classifier_recipe, evaluation
    from .classifier import Classifier
    from .report import write_report
    from .trials import Trials

    chosen = {name: value for name, value in {"method": method, "model": model}.items() if value}
    settings = load_settings(config, mpp=mpp, backend=backend, stage={"restore": chosen})
    sources = Sources.under(slides or (), clean or (), settings.mpp)
    trials = Trials(settings, fields, given_masks)
    page = out if out.suffix.lower() == ".html" else out / "report.html"
    page.parent.mkdir(parents=True, exist_ok=True)
    restorer = trials.restorer()
    if classifier is None:
        classifier = page.with_name("classifier.onnx")
        training_slides = Sources.under(train_on, (), settings.mpp) if train_on else _most(sources)
        classifier_recipe.train_on(training_slides, classifier, steps, minutes, batch)
    found = evaluation.evaluate(sources, trials, Classifier(classifier, settings.backend))
    write_report(found, restorer, given_masks, page)
    for outcome in found.outcomes:
        verdict = {True: "met", False: "missed", None: "not judged"}[outcome.met]
        typer.echo(f"{outcome.validation}, {outcome.ink} ink: {outcome.result} ({verdict})")
    typer.echo(f"Wrote {page}.")


def _most(sources: "Sources") -> "Sources":
    from dataclasses import replace

    from stainqc import UsageError

    slides, clean = (
        [path for index, path in enumerate(paths) if index % _TESTED_ONE_IN]
        for paths in (sources.slides, sources.clean)
    )
    if not slides and not clean:
        raise UsageError(
            "The classifier needs slides of its own. Give more slides, --train-on or --classifier."
        )
    return replace(sources, slides=slides, clean=clean)
