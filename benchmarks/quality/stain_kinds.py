"""What the stain stage makes of real whole slides, and of the same tissue without its stain.

python -m benchmarks stain_kinds SLIDES [--split validation]
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

import stainqc
from stainqc import Verdict
from stainqc.colour import Sample, optical_density, stain_probabilities, transmitted
from stainqc_plugins.stain.kind import seen_kind
from stainqc_plugins.stain.stage import Stain

from .real_slides.labels import SPLITS, labelled_slides

Change = Callable[[np.ndarray], np.ndarray]
# GENERATED from each H&E slide's optical density.
CHANGES: dict[str, Change] = {
    "unstained": lambda density: 0.15 * density.mean(2, keepdims=True),
    "unstained, straw": lambda density: density.mean(2, keepdims=True) * (0.12, 0.15, 0.2),
    "stained, grey": lambda density: density.mean(2, keepdims=True),
    "stained, faint": lambda density: 0.35 * density,
}


def changed(sample: Sample, change: Change) -> Sample:
    def redyed(pixels: np.ndarray) -> np.ndarray:
        light = transmitted(change(optical_density(pixels, sample.glass)), sample.glass)
        return np.rint(light).clip(0, 255).astype(np.uint8)

    fields = [replace(field, pixels=redyed(field.pixels)) for field in sample.fields[::4]]
    return Sample(fields, sample.mpp, sample.glass)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slides", type=Path)
    parser.add_argument("--split", choices=SPLITS, default="test")
    given, stage = parser.parse_args(), Stain()
    counts: Counter[tuple[str, str]] = Counter()
    seconds = []
    for slide in labelled_slides(given.slides, given.split):
        with stainqc.examine(slide.path, stages=["normalize"]) as scan:
            findings, sample = scan.findings["stain"], stainqc.sample_tissue(scan, without="ink")
            normalized = scan.findings["normalize"].measurements["applied"]
            started = time.process_time()
            stage.measure(scan)
            seconds.append(time.process_time() - started)
        kind = findings.parameters.get("kind", "no tissue")
        held = [flag.reason for flag in stage.judge(findings) if flag.verdict != Verdict.PASS]
        outcomes = [
            "slides",
            f"called {kind}",
            *["normalized"] * int(normalized),
            *["held"] * bool(held),
        ]
        counts.update((slide.stain, outcome) for outcome in outcomes)
        if held or kind != slide.stain:
            print(slide.name, slide.stain, findings.parameters.get("probabilities"), *held)
        if slide.stain == "H&E" and sample.fields:
            for name, change in CHANGES.items():
                probabilities = stain_probabilities(changed(sample, change))
                seen = seen_kind(probabilities, stage.settings.min_he_probability)
                counts[f"generated: {name}", f"called {seen}"] += 1
    for (truth, outcome), count in sorted(counts.items()):
        print(f"| {truth} | {outcome} | {count} |")
    print(f"CPU seconds a slide, once its fields are read: {np.median(seconds):.2f}")


if __name__ == "__main__":
    main()
