"""The range of input shapes that one engine serves."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stainqc.errors import BackendError

Shape = tuple[int, ...]
Declared = Mapping[str, Sequence[int | None]]

# Sides are rounded to powers of two, which every U-Net can halve, so a few engines serve all sizes.
_LOWEST_CEILING = 512
_FLOOR = 64
# Enough to fill a large GPU, and few enough that a small one usually has the memory.
_BATCH_PIXELS = 4 * 1024 * 1024
_MOST_ROWS = 256


@dataclass(frozen=True)
class Profile:
    """The smallest and largest shape of each input, batch first."""

    smallest: tuple[Shape, ...]
    largest: tuple[Shape, ...]

    @property
    def rows(self) -> int:
        return self.largest[0][0]

    @classmethod
    def around(cls, declared: Declared, row: Sequence[Shape]) -> "Profile":
        """A wide range that holds rows of these shapes, and keeps the inputs' relative sizes."""
        free = [
            [side for side, fixed in zip(shape, axes[1:], strict=True) if fixed is None]
            for shape, axes in zip(row, declared.values(), strict=True)
        ]
        longest = max((side for sides in free for side in sides), default=1)
        ceiling = max(_power_of_two_above(longest), _LOWEST_CEILING)
        smallest, largest = [], []
        for sides, axes in zip(free, declared.values(), strict=True):
            shrink = 2 ** round(math.log2(longest / max(sides, default=longest)))
            low = min([max(_FLOOR // shrink, 1), *map(_power_of_two_below, sides)])
            high = max([ceiling // shrink, *map(_power_of_two_above, sides)])
            smallest.append(tuple(fixed or low for fixed in axes[1:]))
            largest.append(tuple(fixed or high for fixed in axes[1:]))
        return cls._batched(declared, smallest, largest)

    @classmethod
    def exactly(cls, declared: Declared, row: Sequence[Shape]) -> "Profile":
        """For a network that does not take powers of two."""
        return cls._batched(declared, row, row)

    @classmethod
    def _batched(cls, declared: Declared, low: Sequence[Shape], high: Sequence[Shape]) -> "Profile":
        batches = {axes[0] for axes in declared.values()}
        if not batches <= {None, 1}:
            raise BackendError("The first axis of each input must be a free batch axis.")
        pixels = max(math.prod(sorted(shape)[-2:]) for shape in high)
        rows = 1 if 1 in batches else min(max(_BATCH_PIXELS // pixels, 1), _MOST_ROWS)
        return cls(tuple((1, *shape) for shape in low), tuple((rows, *shape) for shape in high))


def _power_of_two_above(side: int) -> int:
    return 1 << (side - 1).bit_length()


def _power_of_two_below(side: int) -> int:
    return 1 << (side.bit_length() - 1)
