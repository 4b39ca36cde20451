"""Labelled patches that any classifier can tell apart."""

import numpy as np
from PIL import Image

COLOURS = {"stroma": (225, 140, 185), "tumour": (110, 60, 150)}


def write_patches(folder, centres, swapped=(), slides=4, each=3):
    """Writes CENTRE/SLIDE/LABEL/n.png and a table. `swapped` centres reverse the colours."""
    random, lines = np.random.default_rng(0), ["file,label,centre,slide"]
    for centre in centres:
        colours = list(COLOURS.values())[:: -1 if centre in swapped else 1]
        for slide, label, number in np.ndindex(slides, 2, each):
            name = list(COLOURS)[label]
            file = folder / centre / f"{centre}-{slide}" / name / f"{number}.png"
            file.parent.mkdir(parents=True, exist_ok=True)
            pixels = random.normal(colours[label], 12, (16, 16, 3)).clip(0, 255)
            Image.fromarray(pixels.astype(np.uint8)).save(file)
            lines.append(f"{file.relative_to(folder)},{name},{centre},{centre}-{slide}")
    (folder / "labels.csv").write_text("\n".join(lines) + "\n")
    return folder / "labels.csv"
