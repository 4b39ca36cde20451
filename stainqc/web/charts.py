"""The geometry of the cohort view's charts. The template draws them as SVG."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 520, 300
LEFT, RIGHT, TOP, BOTTOM = 58, WIDTH - 14, 12, HEIGHT - 42
# Okabe and Ito's colours, which colour-blind people can tell apart.
SOURCE_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float
    end: float

    @classmethod
    def around(cls, values: Iterable[float], start: float, end: float, pad: float) -> "Axis":
        low, *_ = ordered = sorted(values)
        high = ordered[-1]
        margin = pad * (high - low) if high > low else 0.05 * abs(low) or 1
        return cls(low - margin, high + margin, start, end)

    def __call__(self, value: float) -> float:
        return round(
            self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1
        )

    def ticks(self, least_step: float = 0) -> list[float]:
        rough = (self.high - self.low) / 6
        power = 10 ** math.floor(math.log10(rough))
        step = max(
            next(power * size for size in (1, 2, 5, 10) if power * size >= rough), least_step
        )
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [index * step for index in range(first, last + 1)]


def across(values: Iterable[float], pad: float = 0.08) -> Axis:
    return Axis.around(values, LEFT, RIGHT, pad)


def upward(values: Iterable[float], pad: float = 0.08) -> Axis:
    return Axis.around(values, BOTTOM, TOP, pad)


def mean_and_spread(values: Sequence[float]) -> tuple[float, float]:
    return statistics.fmean(values), statistics.pstdev(values)


def running_median(values: Sequence[float], window: int) -> list[float]:
    return [
        statistics.median(values[max(end - window, 0) : end]) for end in range(1, len(values) + 1)
    ]
