"""How far each augmentation goes, and the paper's seven choices."""

from dataclasses import dataclass, replace

from stainqc.errors import UsageError, unknown_name

Interval = tuple[float, float]


@dataclass(frozen=True)
class AugmentationRanges:
    """Each picture draws its own value, uniformly, from each range. The defaults change nothing."""

    turns: bool = False
    """Quarter turns and mirroring."""
    scale: Interval = (1.0, 1.0)
    elastic_alpha: Interval = (0.0, 0.0)
    elastic_sigma: Interval = (9.0, 11.0)
    noise_sigma: Interval = (0.0, 0.0)
    """As a share of white."""
    blur_sigma: Interval = (0.0, 0.0)
    """In pixels."""
    brightness: Interval = (1.0, 1.0)
    contrast: Interval = (1.0, 1.0)
    hue: float = 0.0
    """The largest shift either way, in whole turns of the colour wheel."""
    saturation: float = 0.0
    """The largest shift either way: −1 gives grey."""
    value: float = 0.0
    """The largest shift either way: −1 gives black and 1 full brightness."""
    hed: float = 0.0
    """The largest gain and offset either way, for each of haematoxylin, eosin and DAB."""

    def __post_init__(self) -> None:
        for name, reach in vars(self).items():
            if isinstance(reach, tuple | list):
                if len(reach) != 2 or not 0 <= reach[0] <= reach[1]:
                    raise UsageError(f"{name} must be (low, high) from 0 upwards, not {reach}.")
            elif not 0 <= reach <= 1:
                raise UsageError(f"{name} must lie in 0..1, not {reach}.")
        if not self.scale[0]:
            raise UsageError("scale must stay above 0.")


_BASIC = AugmentationRanges(turns=True)
_MORPHOLOGY = replace(
    _BASIC,
    scale=(0.8, 1.2),
    elastic_alpha=(80.0, 120.0),
    noise_sigma=(0.0, 0.1),
    blur_sigma=(0.0, 0.1),
)
_BC = replace(_MORPHOLOGY, brightness=(0.65, 1.35), contrast=(0.5, 1.5))

AUGMENTATIONS: dict[str, AugmentationRanges] = {
    "basic": _BASIC,
    "morphology": _MORPHOLOGY,
    "bc": _BC,
    "hsv-light": replace(_BC, hue=0.1, saturation=0.1),
    "hsv-strong": replace(_BC, hue=1.0, saturation=1.0),
    "hed-light": replace(_BC, hed=0.05),
    "hed-strong": replace(_BC, hed=0.2),
}


def augmentation_name(spelt: str) -> str:
    """The key in `AUGMENTATIONS`, for a spelling such as `HED_light`."""
    name = spelt.lower().replace("_", "-")
    if name not in AUGMENTATIONS:
        raise UsageError(unknown_name("augmentation", spelt, AUGMENTATIONS))
    return name
