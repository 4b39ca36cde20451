"""`stainqc tiles`."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stainqc.errors import StainQCError, UsageError

from .options import Config, Out

if TYPE_CHECKING:
    from stainqc.store.judged import JudgedSlide


def tiles(
    out: Out,
    slides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SLIDE]...", help="Names, paths or IDs; all slides unless given."),
    ] = None,
    verdict: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Only slides with these verdicts.")
    ] = None,
    size: Annotated[int, typer.Option(help="A tile's side in pixels.")] = 256,
    mpp: Annotated[
        float | None, typer.Option(help="The tiles' scale; the scan's unless set.")
    ] = None,
    overlap: Annotated[int, typer.Option(help="The pixels that a tile shares with the next.")] = 0,
    mask: Annotated[str, typer.Option(help="The mask that tiles must lie in.")] = "usable",
    min_share: Annotated[float, typer.Option(help="How much of a tile must be in the mask.")] = 0.9,
    file_format: Annotated[
        Literal["csv", "h5", "png", "jpg"],
        typer.Option(
            "--format",
            case_sensitive=False,
            help="csv or h5. png or jpg means csv, with --images in that format.",
        ),
    ] = "csv",
    to: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write one file a slide here.")
    ] = None,
    trident: Annotated[
        bool, typer.Option("--trident", help="For h5: use TRIDENT's names and sizes.")
    ] = False,
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the tiles' images here.")
    ] = None,
    corrected: Annotated[bool, typer.Option("--corrected", help="Use corrected pixels.")] = False,
    config: Config = None,
) -> None:
    """Write the coordinates of usable tiles, as CSV to standard output or as one file a slide."""
    from stainqc.export.tile_grid import Tiling
    from stainqc.pipeline.opening import load_readers
    from stainqc.store.judged import judged_slides

    from .results import reading
    from .tile_files import TileFiles

    if file_format == "h5" and (images or not to):
        raise UsageError("--format h5 writes coordinates alone, and needs --to FOLDER.")
    if trident and file_format != "h5":
        raise UsageError("--trident goes with --format h5.")
    pictures: Literal["png", "jpg"] = "jpg" if file_format == "jpg" else "png"
    tiling = Tiling(size, mpp, mask, min_share, corrected, pictures, overlap)
    is_one = len(slides or ()) == 1
    with reading(out, config) as (session, settings):
        load_readers(settings.plugins)
        files = TileFiles(tiling, settings, to, images, several=not is_one)
        write = functools.partial(files.h5, trident=trident) if file_format == "h5" else files.csv
        chosen = judged_slides(session, out, slides or (), verdict or ())
        counts, left_out = _write_each(chosen, write, goes_on=not is_one)
    if not counts and not left_out:
        raise UsageError("No judged slide in these results matches.")
    if to:
        typer.echo(f"Tiles: {sum(counts):,}. Slides: {len(counts):,}. Folder: {to}", err=True)
    raise typer.Exit(int(bool(left_out)))


def _write_each(
    slides: Iterable["JudgedSlide"], write: Callable[["JudgedSlide"], int], *, goes_on: bool
) -> tuple[list[int], int]:
    """The number of tiles of each slide that was written, and how many slides were not."""
    from .terminal import harmless

    counts, left_out = [], 0
    for slide in slides:
        try:
            counts.append(write(slide))
        except StainQCError as error:
            if not goes_on:
                raise
            left_out += 1
            typer.echo(harmless(f"Left out: {error}"), err=True)
        else:
            if not counts[-1]:
                typer.echo(harmless(f"{slide.report.slide.name} has no such tile."), err=True)
    return counts, left_out
