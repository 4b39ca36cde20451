"""The files that a person edits: ours going out, and theirs coming back."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from stainqc import Mask, Scan, geojson, mask_names

from . import imagescope, qupath
from .drawing import check_limits, draw
from .shapes import BadMaskFile, Layer, mask_named

SIDECARS = (".ink.xml", ".ink.geojson")
MAX_BYTES = 32_000_000

# Not `circled`: a copy of it in the file would no longer follow the corrected ink.
_EDITABLE = ("ink", "opaque", "suspect")


def editable_files(scan: Scan, masks: Mapping[str, Mask]) -> dict[str, bytes]:
    """`ink.xml` for ImageScope and `ink.geojson` for QuPath."""
    editable = {name: masks[name] for name in _EDITABLE if name in masks}
    return {
        "ink.xml": imagescope.write(editable, _origin(scan), scan.slide.mpp),
        "ink.geojson": geojson(editable, _origin(scan)).encode(),
    }


def _edited_file(scan: Scan) -> Path | None:
    """The corrected mask beside the slide. Of two, it is the one saved last."""
    found = [path for ending in SIDECARS if (path := scan.edit(ending))]
    return max(found, key=lambda path: path.stat().st_mtime_ns, default=None)


def edited_masks(scan: Scan) -> dict[str, Mask] | None:
    """The masks as a person drew them, at the overview's size, or None if nobody has.

    `ink` is always there. `opaque`, `suspect` and `circled` are there if any was drawn.
    """
    if (path := _edited_file(scan)) is None:
        return None
    try:
        return _masks(scan, read_layers(scan, path))
    except BadMaskFile as error:
        raise BadMaskFile(f"The corrected mask {path.name} cannot be used: {error}.") from error


def read_layers(scan: Scan, path: Path) -> list[Layer]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadMaskFile(f"it cannot be read ({error.strerror})") from error
    if len(content) > MAX_BYTES:
        raise BadMaskFile(f"it is larger than the limit of {MAX_BYTES // 1_000_000} MB")
    if not content.strip():
        # Neither program saves such a file, but a copy that was cut short looks like this.
        raise BadMaskFile("it is blank; to say that there is nothing, save a file with no shapes")
    return (
        imagescope.read(content, _origin(scan))
        if path.suffix.lower() == ".xml"
        else qupath.read(content)
    )


def _masks(scan: Scan, layers: Sequence[Layer]) -> dict[str, Mask]:
    _check_classes(layers)
    drawn = [(name, layer) for layer in layers if layer.shapes and (name := mask_named(layer.name))]
    return drawn_masks(scan, drawn, always="ink")


def drawn_masks(scan: Scan, drawn: Sequence[tuple[str, Layer]], always: str) -> dict[str, Mask]:
    """From layers, each with the name of its mask, at the overview's size."""
    check_limits([layer for _, layer in drawn], scan.slide.box)
    _check_place(scan, [layer for _, layer in drawn])
    shape = scan.overview().shape[:2]
    pictures = {name: np.zeros(shape, bool) for name in sorted({always, *dict(drawn)})}
    for name, layer in drawn:
        draw(layer, scan.slide.box, pictures[name])
    return {name: scan.mask(picture) for name, picture in pictures.items()}


def _check_classes(layers: Sequence[Layer]) -> None:
    """Other classes beside the ink are someone's own work. Alone, they may be misnamed ink."""
    drawn = {layer.name for layer in layers if layer.shapes}
    ours = mask_names()  # a slide's annotations.geojson is a natural file to start from
    foreign = {name for name in drawn if not mask_named(name) and name.lower() not in ours}
    if foreign and not any(mask_named(name) == "ink" for name in drawn):
        raise BadMaskFile(
            f"it has shapes of the class {min(foreign)!r:.60} and none of ink; "
            "name the class 'ink', or leave those shapes out"
        )


def _check_place(scan: Scan, layers: Sequence[Layer]) -> None:
    size = scan.slide.width, scan.slide.height
    outlines = [shape.outline for layer in layers for shape in layer.shapes]
    if outlines and not any(((ring.min(0) < size) & (ring.max(0) > 0)).all() for ring in outlines):
        raise BadMaskFile(
            f"all its shapes lie outside the slide's {size[0]:,} × {size[1]:,} pixels, "
            "so it was drawn on another image"
        )


def _origin(scan: Scan) -> tuple[int, int]:
    bounds = scan.slide.source.facts.bounds
    return bounds.x, bounds.y
