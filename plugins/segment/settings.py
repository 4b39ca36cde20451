"""The `[stage.segment]` table."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from stainqc import JudgeOnly, StageSettings

Share = Annotated[float, Field(ge=0, le=1)]
Colour = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]


class SegmentSettings(StageSettings):
    model: Path | None = None
    """An ONNX segmentation model. Without one the stage is off."""
    mpp: float | None = Field(None, ge=0.1, le=60)
    """The scale that the model was trained at, if the file does not say."""
    classes: tuple[str, ...] | None = None
    """The names of the model's outputs in order, if the file does not say."""
    background: tuple[str, ...] | None = None
    """The classes that get no mask. Unset: one that is called `background` or `glass`."""
    faults: tuple[str, ...] = ()
    """The classes that spoil tissue. They are left out of `usable`."""
    max_fault_share: JudgeOnly[Share] = 0.01
    """A slide goes to review if its faults together cover more than this share of its tissue."""
    review_above: JudgeOnly[dict[str, Share]] = Field(default={})
    """By class: the share of the tissue above which the slide goes to review."""
    rescan_above: JudgeOnly[dict[str, Share]] = Field(default={})
    """By class: the share of the tissue above which a rescan is asked for."""
    colours: dict[str, Colour] = Field(default={})
    """By class: its mask's colour, such as `"#ff7800"`."""
    mean: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Subtracted from red, green and blue in 0..1. An 8-bit input gets 0..255 as it is."""
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (1.0, 1.0, 1.0)
    """What red, green and blue are then divided by."""
    output: Literal["auto", "probabilities", "logits"] = "auto"
    """What a model with one output channel gives. `auto` tries it on a few test pictures."""
    tile_pixels: int | None = Field(None, ge=16, le=2048)
    """The side of a tile, for a model that takes any size. Unset: 512."""
    overlap_pixels: int | None = Field(None, ge=0, multiple_of=4)
    """How far tiles overlap, up to half a tile. Unset: about a quarter."""
