"""What a stage is given: the slide, and what earlier stages found on it."""

import math
import os
import threading
from collections import ChainMap
from collections.abc import Collection
from pathlib import Path

import numpy as np

from stainqc.geometry import Box, Pixels
from stainqc.inference.backends import open_model
from stainqc.inference.model import Model
from stainqc.processes import in_this_process_only
from stainqc.slide.mask import Mask
from stainqc.slide.resize import resize
from stainqc.slide.slide import Slide

from .correction import Correction, read_corrected
from .report import Identity
from .stage import Findings, Stage

OVERVIEW_MPP = 16.0
# Small fields are shown finer than asked, and huge canvases coarser.
_OVERVIEW_MIN_SIDE = 512
_OVERVIEW_MAX_PIXELS = 24_000_000


class Scan:
    def __init__(
        self,
        slide: Slide,
        backend: str = "auto",
        outdated_sidecars: Collection[Path] = (),
        identity: Identity | None = None,
    ) -> None:
        self.slide = slide
        self.identity = identity or Identity()
        """While measuring: the identifier, case and stain, as far as the lab gives them."""
        self._outdated_sidecars = outdated_sidecars
        self.passed_over: set[Path] = set()
        """The edits that a stage asked for, but that were made on an earlier scan."""
        self.masks = ChainMap[str, Mask]()
        self.findings: dict[str, Findings] = {}
        """By stage name."""
        self.backend = backend
        self.opened_models: list[Model] = []
        self._overviews: dict[float, Pixels] = {}
        self._unasked: list[Stage] = []
        """The stages whose corrections have not been made yet."""
        self._asking = threading.RLock()
        self._corrections: list[Correction] = []

    @property
    def mpp(self) -> float:
        """Micrometres a pixel. Raises UnknownScale, which skips the stage, if that is unknown."""
        return self.slide.require_mpp()

    def overview(self, mpp: float = OVERVIEW_MPP) -> Pixels:
        """The whole scan at about this scale, never enlarged. It is shared, so it is read-only."""
        box = self.slide.box
        downsample = max(
            min(mpp / self.slide.nominal_mpp, max(box.shape) / _OVERVIEW_MIN_SIDE),
            math.sqrt(box.width * box.height / _OVERVIEW_MAX_PIXELS),
            1.0,
        )
        if downsample not in self._overviews:
            if finer := [known for known in self._overviews if known < downsample]:
                pixels = resize(self._overviews[max(finer)], _shape(box, downsample))
            else:
                pixels = self.slide.read(box, downsample)
            pixels.flags.writeable = False
            self._overviews[downsample] = pixels
        return self._overviews[downsample]

    def read(self, box: Box, downsample: float = 1.0, *, corrected: bool = False) -> Pixels:
        """Original pixels, or pixels after the corrections of the stages that ran so far."""
        if corrected and any(correction.touches(box) for correction in self.corrections):
            return resize(
                read_corrected(self.slide, self.corrections, box), _shape(box, downsample)
            )
        return self.slide.read(box, downsample)

    def mask(self, values: np.ndarray) -> Mask:
        """A mask over the whole scan, from booleans, 8-bit levels or shares of 1, at any size."""
        return self.slide.mask(values)

    def model(self, path: Path) -> Model:
        """An ONNX file on the configured back end. Each process loads it once."""
        model = open_model(path, self.backend)
        self.opened_models.append(model)
        return model

    def sidecar(self, ending: str) -> Path | None:
        """The file beside the slide with this ending, such as `a.svs.ink.xml` or `a.ink.xml`."""
        return find_sidecar(self.slide.path, ending)

    def edit(self, ending: str) -> Path | None:
        """Like `sidecar`, for what a person drew: None if it was drawn on an earlier scan."""
        path = self.sidecar(ending)
        if path and path in self._outdated_sidecars:
            self.passed_over.add(path)
            return None
        return path

    @property
    def corrections(self) -> list[Correction]:
        with self._asking:
            while self._unasked:
                stage = self._unasked[0]
                with in_this_process_only():
                    correction = stage.correction(self, self.findings[stage.name])
                if correction:
                    self._corrections.append(correction)
                del self._unasked[0]
        return self._corrections

    def add(self, stage: Stage, findings: Findings) -> None:
        """Makes a stage's findings visible to later stages. The host calls this."""
        self.findings[stage.name] = findings
        self.masks.maps.insert(1, findings.masks)  # type: ignore[arg-type]
        self._unasked.append(stage)


def find_sidecar(slide: Path, ending: str) -> Path | None:
    candidates = (slide.with_name(slide.name + ending), slide.with_name(slide.stem + ending))
    return next((path for path in candidates if os.path.isfile(path)), None)


def _shape(box: Box, downsample: float) -> tuple[int, int]:
    return max(round(box.height / downsample), 1), max(round(box.width / downsample), 1)
