"""`stainqc template` and `stainqc train normalizer`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Slides = Annotated[list[Path], Argument(help="H&E slides or images, or folders of them.")]
Mpp = Annotated[float | None, Option(help="Micrometres a pixel, for files that do not state it.")]


class NetworkName(StrEnum):
    NETWORK = "network"
    STYLE = "style"


def template(
    slides: Slides,
    out: Annotated[Path, Option(help="The template to write, such as lab.npz.")],
    mpp: Mpp = None,
) -> None:
    """Make a template from slides whose stain the others should match."""
    from stainqc import UsageError
    from stainqc.colour import Template

    from .template_samples import samples_of_he

    if out.suffix != ".npz":
        raise UsageError(f"The template's name must end in .npz, unlike {out}.")
    made = Template.of_samples(samples_of_he(slides, mpp))
    made.save(out)
    print(f"Wrote {out}. Select it with `template` under [stage.normalize] in the settings.")


def train(
    slides: Slides,
    out: Annotated[Path, Option(help="The model to write, ending in .onnx.")],
    method: Annotated[NetworkName, Option(help="network or style.")] = NetworkName.NETWORK,
    template: Annotated[
        Path | None, Option(help="Learn this template's look, not that of the slides.")
    ] = None,
    mpp: Mpp = None,
    extractor: Annotated[
        Path | None,
        Option(help="For style: a ResNet-18 state dict, in place of the shipped model's layers."),
    ] = None,
    steps: Annotated[int, Option(min=1, help="Steps in all, earlier runs included.")] = 20_000,
    minutes: Annotated[
        float | None, Option(min=0.001, help="Finish within this much training time.")
    ] = None,
    batch: Annotated[int, Option(min=1, help="Patches in each step.")] = 64,
    seed: Annotated[int, Option(help="The seed for random choices.")] = 0,
) -> None:
    """Train a network to give any H&E the look of your slides. Run it again to resume."""
    from stainqc import UsageError
    from stainqc.colour import Template

    from .training.patches import collect_patches
    from .training.recipe import train_normalizer

    if out.suffix != ".onnx":
        raise UsageError(f"The model's name must end in .onnx, unlike {out}.")
    patches = collect_patches(slides, mpp, Template.load(template) if template else None)
    train_normalizer(
        method,
        patches,
        out,
        extractor=extractor,
        steps=steps,
        minutes=minutes,
        batch=batch,
        seed=seed,
    )
    print(f'Wrote {out}. Set `method = "{method}"` and `model` under [stage.normalize].')
