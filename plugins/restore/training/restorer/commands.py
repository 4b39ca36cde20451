"""`stainqc train restorer`."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo


def train(
    out: Annotated[Path, Option(help="The model to write, ending in .onnx.")],
    inked: Annotated[
        list[Path] | None,
        Option(exists=True, help="A folder of slides or pictures with pen. Repeatable."),
    ] = None,
    clean: Annotated[
        list[Path] | None,
        Option(exists=True, help="A folder of slides or pictures without pen. Repeatable."),
    ] = None,
    steps: Annotated[int, Option(min=1, help="Steps in all, earlier runs included.")] = 10_000,
    minutes: Annotated[
        float | None, Option(min=0.001, help="Finish within this much training time.")
    ] = None,
    start_from: Annotated[
        Path | None,
        Option(
            exists=True,
            dir_okay=False,
            help="The model to start from, in place of the one that ships.",
        ),
    ] = None,
    afresh: Annotated[bool, Option("--afresh", help="Start from random weights.")] = False,
    mpp: Annotated[
        float | None, Option(help="Micrometres a pixel, for files that do not state it.")
    ] = None,
    seed: Annotated[int, Option(help="The seed for random choices.")] = 0,
) -> None:
    """Train the default restorer on your own tissue, under generated ink. No pairs are needed.

    A checkpoint is kept beside the model: run it again to resume.
    """
    from stainqc import UsageError, slide_files

    from ...correction import MODEL
    from ..examples.material import gather
    from .fit import fit

    if out.suffix != ".onnx" or out.is_dir():
        raise UsageError(f"--out names the model to write, which ends in .onnx; {out} does not.")
    if not inked and not clean:
        raise UsageError("Give at least one folder with --inked or --clean.")
    if afresh and start_from:
        raise UsageError("Give --afresh or --start-from, not both.")
    material = gather(slide_files(inked or ()), slide_files(clean or ()), mpp)
    fit(material, out, steps, minutes, None if afresh else start_from or MODEL, seed)
    echo(f"Wrote {out}. Select it with `model` under [stage.restore] in the settings.")
