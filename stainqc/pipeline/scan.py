"""What a stage is given: the slide, and what earlier stages found on it."""

import copy
import functools
import math
import operator
import os
import threading
from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Protocol

import numpy as np

from stainqc.geometry import Box, Pixels
from stainqc.inference.backends import open_model
from stainqc.inference.model import Model
from stainqc.mask import Mask
from stainqc.processes import in_this_process_only
from stainqc.resizing import resize
from stainqc.slide.slide import Slide

from .correction import Correction, read_corrected
from .declarations import MaskInfo
from .findings import TISSUE, USABLE, Findings
from .report import Identity

OVERVIEW_MPP = 16.0
# Small fields are shown finer than asked, and huge canvases coarser.
_OVERVIEW_MIN_SIDE = 512
_OVERVIEW_MAX_PIXELS = 24_000_000


class _Stage(Protocol):
    """As much of a stage as a scan uses."""

    mask_info: Mapping[str, MaskInfo]

    @property
    def name(self) -> str: ...

    def correction(self, scan: "Scan", findings: Findings) -> Correction | None: ...


class _FindingsByStage(dict[str, Findings]):
    """A stage that was replaced is answered for by the one in its place."""

    def __init__(self) -> None:
        self.replacements: dict[str, str] = {}

    def __missing__(self, name: str) -> Findings:
        return self[self.replacements[name]]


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
        self.findings = _FindingsByStage()
        """By stage name."""
        self.backend = backend
        self.opened_models: list[Model] = []
        self._overviews: dict[float, Pixels] = {}
        self._unasked: list[_Stage] = []
        """The stages whose corrections have not been made yet."""
        self._asking = threading.RLock()
        self._corrections: list[Correction] = []
        self._spoiling: list[str] = []
        self._limiting: list[str] = []
        self._whole: Scan | None = None
        self._limited: Scan | None = None

    @property
    def mpp(self) -> float:
        """Micrometres a pixel. Raises UnknownScale, which skips the stage, if that is unknown."""
        return self.slide.require_mpp()

    @property
    def whole(self) -> "Scan":
        """The scan with all of its `tissue`, where a check is given only that within a region."""
        return self._whole or self

    @property
    def usable(self) -> Mask:
        """The tissue within the region, less what the stages so far have found to spoil it."""
        spoiling = filter(None, (self.masks[name] for name in self._spoiling))
        return functools.reduce(operator.sub, spoiling, self._tissue_in_region())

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
                    correction = stage.correction(self.whole, self.findings[stage.name])
                if correction:
                    self._corrections.append(correction)
                del self._unasked[0]
        return self._corrections

    def add(self, stage: _Stage, findings: Findings) -> None:
        """Makes a stage's findings visible to later stages. The host calls this."""
        self.add_findings(stage.name, findings, stage.mask_info)
        self._unasked.append(stage)

    def add_findings(self, stage: str, findings: Findings, masks: Mapping[str, MaskInfo]) -> None:
        """Like `add`, for a stage that makes no correction."""
        self.findings[stage] = findings
        self.masks.maps.insert(1, findings.masks)  # type: ignore[arg-type]
        self._spoiling += [name for name, info in masks.items() if info.spoils]
        self._limiting += [name for name, info in masks.items() if info.limits]

    def add_empty(self, names: Iterable[str]) -> None:
        """For the stages that need the masks of one that is off. The host calls this."""
        self.masks.maps.append(dict.fromkeys(names, self.mask(np.zeros((1, 1), bool))))

    def trim_usable(self) -> None:
        """For what was found after `usable` was given. The host calls this."""
        if USABLE in self.masks and TISSUE in self.masks:
            self.masks[USABLE] &= self.usable

    def limited(self) -> "Scan":
        """As the checks see it: with no tissue outside the region. The host calls this."""
        if not self._limiting or TISSUE not in self.masks:
            return self
        if self._limited is None:
            self._limited = copy.copy(self)
            self._limited.masks = ChainMap({}, self.masks)
            self._limited._whole = self
        self._limited.masks[TISSUE] = self._tissue_in_region()
        return self._limited

    def found_masks(self) -> dict[str, Mask]:
        """Those that are stored: each one that a stage gave, as it now stands."""
        given = (name for findings in self.findings.values() for name in findings.masks)
        return {name: self.masks[name] for name in given}

    def _tissue_in_region(self) -> Mask:
        regions = (self.masks[name] for name in self._limiting)
        return functools.reduce(operator.and_, regions, self.whole.masks[TISSUE])


def find_sidecar(slide: Path, ending: str) -> Path | None:
    candidates = (slide.with_name(slide.name + ending), slide.with_name(slide.stem + ending))
    return next((path for path in candidates if os.path.isfile(path)), None)


def _shape(box: Box, downsample: float) -> tuple[int, int]:
    return max(round(box.height / downsample), 1), max(round(box.width / downsample), 1)
