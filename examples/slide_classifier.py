"""An ONNX classifier of whole slides. One of patches needs no code: see the classify stage.

The model takes 1 × 3 × H × W of red, green and blue in 0..1, and gives 1 × classes probabilities.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from stainqc import (
    Findings,
    Flag,
    JudgeOnly,
    Scan,
    Stage,
    StageSettings,
    check_model,
    resize,
    review,
)

SIDE = 224


class SlideClassifier(Stage):
    """Sends a slide to review if it does not look like what this inbox is for."""

    name = "slide_classifier"

    class Settings(StageSettings):
        model: Path | None = None
        """Without one the stage is off."""
        classes: tuple[str, ...] = ("biopsy", "resection")
        """The model's outputs, in order."""
        expected: JudgeOnly[str] = "biopsy"

        def model_post_init(self, _: object) -> None:
            # A wrong file is then refused at the start, and not on each slide.
            check_model(self.model)

    @property
    def enabled(self) -> bool:
        return self.settings.model is not None

    def models(self) -> Sequence[Path]:
        return [self.settings.model]

    def measure(self, scan: Scan) -> Findings:
        model = scan.model(self.settings.model)
        (shape,) = model.inputs.values()
        picture = resize(scan.overview(), (shape[2] or SIDE, shape[3] or SIDE))
        batch = np.ascontiguousarray(picture.transpose(2, 0, 1)[None], np.float32) / 255
        probabilities = model.run(batch)[0][0]
        return Findings(dict(zip(self.settings.classes, probabilities, strict=True)))

    def judge(self, findings: Findings) -> Iterator[Flag]:
        found, probability = max(findings.measurements.items(), key=lambda pair: pair[1])
        if found != self.settings.expected:
            yield review(
                f"The slide looks like a {found} ({probability:.0%}), not a "
                f"{self.settings.expected}. Check that it is in the right batch."
            )
