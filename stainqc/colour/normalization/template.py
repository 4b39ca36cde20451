"""The look that slides are normalized to: colours of tissue at several scales, and no picture."""

import functools
import math
import zipfile
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from stainqc.errors import UsageError

from ..density import transmitted
from ..glass import GLASS
from ..stain.palette import MIN_PIXELS, Palette
from ..stain.recognition import why_not_he
from ..stain.sample import Images, Sample, checked_images
from ..table import to_pixels
from .soundness import why_unfit

_COLOURS = 8192


class _Scale(Palette):
    def __init__(self, rows: np.ndarray, mpp: float | None) -> None:
        """Each row is red, green, blue and whether the pixel is of a nucleus."""
        super().__init__(np.ascontiguousarray(rows[:, :3]), GLASS, mpp)
        self.rows = rows
        self.nuclear = rows[self.kept, 3] > 0


class Template:
    SHIPPED = Path(__file__).with_name("template.npz")
    SHRINKAGES = (1, 2, 4, 8, 16, 32, 64)
    """Tissue loses contrast as it is shrunk, so a slide is matched at its own scale."""

    def __init__(self, scales: Sequence[_Scale]) -> None:
        self._scales = sorted(scales, key=lambda scale: scale.mpp or 0)

    @classmethod
    def of_samples(cls, samples: Iterable[Sample]) -> Self:
        """Pools H&E samples of one slide or many. Those of about one scale count equally in it."""
        pools: dict[float | None, list[np.ndarray]] = {}
        rng, causes = np.random.default_rng(0), []
        for sample in samples:
            if cause := why_unfit(sample):
                causes.append(cause)
                continue
            octave = 2.0 ** round(math.log2(sample.mpp)) if sample.mpp else None
            rows = np.column_stack([sample.density, sample.nuclear])
            pools.setdefault(octave, []).append(rng.choice(rows, _COLOURS))
        if not pools:
            raise UsageError(f"No template can be made: {next(iter(causes), 'nothing was read')}.")
        return cls([_Scale(_pooled(np.array(pool), rng), mpp) for mpp, pool in pools.items()])

    @classmethod
    def of_images(cls, images: Images, mpp: float | None = None) -> Self:
        """From images of one slide or lab. Without `mpp` it has one scale, which serves for all."""
        pictures: list[np.ndarray] = checked_images(images)
        finest = Sample.of_images(pictures, mpp)
        if cause := why_not_he(finest):
            raise UsageError(f"No template can be made: {cause}.")
        samples = [finest]
        for shrinkage in cls.SHRINKAGES[1:] if mpp else ():
            pictures = [
                cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
                for picture in pictures
                if min(picture.shape[:2]) > 1
            ]
            samples.append(
                Sample(Sample.of_images(pictures).fields, mpp and mpp * shrinkage, finest.glass)
            )
        return cls.of_samples(samples)

    @classmethod
    def load(cls, path: str | PathLike[str] | None = None) -> "Template":
        """A file that `stainqc template` wrote, or the shipped template."""
        return _shipped() if path is None else _read(Path(path))

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with Path(path).open("wb") as file:
            np.savez_compressed(
                file,
                mpp=[scale.mpp or 0.0 for scale in self._scales],
                colours=[scale.rows for scale in self._scales],
            )

    @property
    def scales(self) -> list[float | None]:
        return [scale.mpp for scale in self._scales]

    def at(self, mpp: float | None) -> Palette:
        """The colours at the nearest scale, or at the finest if the scale is unknown."""
        known = [scale for scale in self._scales if scale.mpp]
        if not mpp or not known:
            return self._scales[0]
        return min(known, key=lambda scale: abs(math.log((scale.mpp or mpp) / mpp)))


def _pooled(slides: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Brings each slide to the mean colour first, or their differences would pass for contrast."""
    means = slides[..., :3].mean(1, keepdims=True).clip(1e-3)
    slides[..., :3] *= means.mean(0) / means
    rows = rng.choice(slides.reshape(-1, 4), _COLOURS, replace=False)
    return to_pixels(np.column_stack([transmitted(rows[:, :3]), rows[:, 3]]))


@functools.cache
def _shipped() -> Template:
    return _read(Template.SHIPPED)


def _read(path: Path) -> Template:
    refusal = f"{path} is not a template. Make one with `stainqc template`."
    try:
        with np.load(path) as file:
            scales = [
                _Scale(rows, float(mpp) or None)
                for mpp, rows in zip(file["mpp"], file["colours"], strict=True)
            ]
    except OSError as error:
        raise UsageError(f"The template {path} cannot be read: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, IndexError, EOFError, zipfile.BadZipFile) as error:
        raise UsageError(refusal) from error
    if not scales or any(len(scale.colours) < MIN_PIXELS for scale in scales):
        raise UsageError(refusal)
    return Template(scales)
