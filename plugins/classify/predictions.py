"""A classifier's answers over one scan."""

import io

import numpy as np

from stainqc import Mask, Scan

from .classifier import Classifier
from .grid import Grid
from .settings import ClassifySettings


class Predictions:
    def __init__(self, scan: Scan, classifier: Classifier, settings: ClassifySettings) -> None:
        self.scan, self.classes = scan, classifier.classes
        self.grid = Grid(scan, classifier.side, classifier.mpp)
        self.usable = self.grid.usable(settings.min_usable_share)
        self.cells = self.grid.sample(self.usable, settings.max_patches)
        self.probabilities = np.empty((len(self.cells), len(self.classes)), np.float32)
        for members, patches in self.grid.read(self.cells, classifier.corrected):
            self.probabilities[members] = classifier.probabilities(patches)
        self.winners = self.probabilities.argmax(axis=1)

    def measurements(self, positive: str) -> dict[str, float]:
        if not len(self.cells):
            return {"patches": 0}
        of_positive = self.probabilities[:, self.classes.index(positive)]
        found = {
            "patches": len(self.cells),
            "sampled_share": len(self.cells) / self.usable.sum(),
            "mean_probability": of_positive.mean(),
            "max_probability": of_positive.max(),
        }
        usable_mm2 = self.scan.masks["usable"].area_mm2
        counts = np.bincount(self.winners, minlength=len(self.classes))
        for name, share in zip(self.classes, counts / len(self.cells), strict=True):
            found |= {f"share_{name}": share, f"area_{name}_mm2": share * usable_mm2}
        return found

    def heat(self, name: str) -> np.ndarray:
        """The class's probability in each usable cell, and 0 elsewhere."""
        return self._on_grid(self.probabilities[:, self.classes.index(name)])

    def mask(self, name: str) -> Mask:
        """Where this class is the most probable."""
        return self.scan.mask(self._on_grid(self.winners == self.classes.index(name)))

    def table(self) -> bytes:
        """CSV: each patch's box in scanned pixels, and its probabilities."""
        rows, columns = self.cells.T
        spans = np.full(len(rows), self.grid.span)
        boxes = np.column_stack([self.grid.lefts[columns], self.grid.tops[rows], spans, spans])
        file = io.StringIO()
        np.savetxt(
            file,
            np.hstack([boxes, self.probabilities]),
            fmt=["%d"] * 4 + ["%.4f"] * len(self.classes),
            delimiter=",",
            header=",".join(["x", "y", "width", "height", *(f"p_{name}" for name in self.classes)]),
            comments="",
        )
        return file.getvalue().encode()

    def _on_grid(self, values: np.ndarray) -> np.ndarray:
        if not len(self.cells):
            return np.zeros(self.grid.shape, values.dtype)
        return self.grid.spread(self.cells, values) * self.usable
