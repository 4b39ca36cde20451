"""`stainqc train cyclegan`."""

import math
from pathlib import Path
from typing import Annotated

import typer


def train(
    slides: Annotated[
        list[Path], typer.Argument(exists=True, help="Slides or folders. No pairs are needed.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for patches, checkpoint and model.")],
    clean: Annotated[
        list[Path] | None,
        typer.Option(exists=True, help="A folder of slides or pictures without pen. Repeatable."),
    ] = None,
    patches: Annotated[int, typer.Option(min=8, help="Patches to cut, of 48 kB each.")] = 250_000,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the patches.")] = 150,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Steps to train for, in place of --epochs.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.001, help="Finish within this much training time.")
    ] = None,
    batch: Annotated[int, typer.Option(min=1, help="Pairs of patches in each step.")] = 64,
    width: Annotated[
        int | None,
        typer.Option(min=1, help="Start afresh, with this many channels in the first layer."),
    ] = None,
    paired_steps: Annotated[
        int, typer.Option(min=0, help="Supervised steps on generated ink, before the rest.")
    ] = 0,
    generated_ink: Annotated[
        float, typer.Option(min=0, max=1, help="The share of inked patches that is simulated.")
    ] = 0.0,
    mpp: Annotated[
        float | None, typer.Option(help="Micrometres a pixel, for files that do not state it.")
    ] = None,
) -> None:
    """Train the CycleGAN of Venkatesh et al. on your own slides. Run it again to resume."""
    import torch

    from stainqc.learn import best_device

    from ...cyclegan.correction import MODEL
    from ..examples.material import gather
    from ..patches.batches import Batches
    from ..patches.cutting import Sources, cut_patches
    from . import recipe
    from .networks import Generator
    from .pairs import Pairs

    sources = Sources.under(slides, clean or (), mpp)
    cut = cut_patches(sources, out / "patches", patches)
    typer.echo("Patches: " + ", ".join(f"{len(array):,} {name}" for name, array in cut.items()))
    device, model = best_device(), out / "cyclegan.onnx"
    batches = Batches(cut, device, generated_ink)
    pairs = Pairs(gather(sources.slides, sources.clean, mpp), device)
    torch.manual_seed(0)
    remover, taken = recipe.loaded(MODEL) if width is None else Generator(width), 0
    if paired_steps:
        taken = pairs.fit(remover, out / "paired.checkpoint", paired_steps)
    steps = steps or epochs * math.ceil(sum(map(len, cut.values())) / (2 * batch))
    gan = recipe.CycleGan(remover, device, pairs)
    taken += recipe.train(gan, batches, model.with_suffix(".checkpoint"), steps, minutes, batch)
    recipe.export(remover, model, taken)
    typer.echo(f"Wrote {model}. Select it in the settings:")
    typer.echo(f"[stage.restore]\nmethod = \"cyclegan\"\nmodel = '{model.resolve()}'")
