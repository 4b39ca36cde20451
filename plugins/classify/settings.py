"""The `[stage.classify]` table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat

from stainqc import StageSettings

Share = Annotated[float, Field(ge=0, le=1)]


class ClassifySettings(StageSettings):
    model: Path | None = None
    """An ONNX patch classifier. Without one the stage is off."""
    mpp: float | None = Field(None, ge=0.1, le=60)
    """The scale that the model was trained at, if the file does not say."""
    patch_pixels: int | None = Field(None, ge=8, le=2048)
    """The side of a patch, for a model that takes any size."""
    classes: tuple[str, ...] | None = None
    """The names of the model's outputs in order, if the file does not say."""
    pixels: Literal["original", "corrected"] | None = None
    """Whether the model sees `original` or `corrected` pixels. Unset: as its file says."""
    mean: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Subtracted from red, green and blue in 0..1."""
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (1.0, 1.0, 1.0)
    """What red, green and blue are then divided by."""
    input_type: Literal["float32", "float16", "uint8"] = "float32"
    """The type of the model's input. `uint8` is given 0..255, with no mean or std."""
    output: Literal["auto", "probabilities", "logits"] = "auto"
    """What the model gives. `auto` tries it on a few test pictures."""
    positive: str | None = None
    """The class that the heat map shows. Unset: the first with a limit, or else the last."""
    min_usable_share: float = Field(0.5, gt=0, le=1)
    """The share of a patch that must be usable tissue."""
    max_patches: int = Field(5000, ge=1)
    """If there are more usable patches than this, an even sample is classified."""
    review_above: dict[str, Share] = Field(default={})
    """By class: the share of patches above which the slide goes to review."""
    rescan_above: dict[str, Share] = Field(default={})
    """By class: the share of patches above which a rescan is asked for."""

    @classmethod
    def measuring_part(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """The flagged classes choose the heat map, but only `judge` reads their limits."""
        flagged = {name: list(values[name]) for name in ("review_above", "rescan_above")}
        return super().measuring_part(values) | flagged
