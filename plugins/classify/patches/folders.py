"""Patches whose folders are their labels."""

from pathlib import Path

from stainqc import UsageError

from .labelled import Patch

_ENDINGS = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp"}
_LAYOUTS = "LABEL/image, CENTRE/LABEL/image or CENTRE/SLIDE/LABEL/image"


def read_folders(root: Path) -> list[Patch]:
    files = [
        file
        for file in sorted(root.glob("*/**/*"))
        if file.suffix.lower() in _ENDINGS and not _hidden(file.relative_to(root))
    ]
    if not files:
        raise UsageError(f"{root} has no images laid out as {_LAYOUTS}.")
    depth = len(files[0].parts)
    patches = []
    for file in files:
        *origin, label = file.relative_to(root).parent.parts
        if len(file.parts) != depth:
            raise UsageError(
                f"{files[0]} and {file} lie at different depths. Use one of {_LAYOUTS}."
            )
        if len(origin) > 2:
            raise UsageError(f"{file} lies too deep. Use one of {_LAYOUTS}, or give a table.")
        patches.append(Patch(file, label, *origin))
    return patches


def _hidden(path: Path) -> bool:
    """macOS and notebooks leave copies in folders of their own."""
    return any(part.startswith(".") or part == "__MACOSX" for part in path.parts)
