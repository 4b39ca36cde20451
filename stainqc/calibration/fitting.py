"""Moves thresholds, one at a time, to where the verdicts agree best with people.

It knows no stage. It asks each to judge its stored findings again under other settings.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from stainqc.pipeline.findings import Findings, Verdict
from stainqc.pipeline.stage import Stage
from stainqc.pipeline.verdict import flags_of

SEVERITY = {verdict: rank for rank, verdict in enumerate(Verdict)}
# Every number of two digits, since no lab's decisions fix a threshold more finely.
_ROUND_NUMBERS = [float(f"{digits}e{power}") for power in range(-6, 4) for digits in range(10, 100)]
_FARTHEST_FACTOR = 10
# One or two slides are an accident, and no reason to move a threshold.
_FEWEST_MENDED = 3
_MOST_MOVES = 20


class Threshold(NamedTuple):
    stage: str
    name: str


@dataclass(frozen=True)
class Sample:
    findings: Mapping[str, Findings]
    stages: Mapping[str, Stage]
    """As they are set for this slide's inbox."""
    pinned: frozenset[Threshold]
    """Those that its inbox sets for itself, which a general change would not reach."""
    floor: int
    """The severity of the flags that no threshold governs."""
    costs: tuple[float, ...]
    """Of a pass, a review and a rescan."""


def fit(samples: Sequence[Sample], stages: Sequence[Stage]) -> dict[Threshold, float]:
    """Each moves the least that does the most good. One that need not move is left out."""
    grids = {threshold: grid for stage in stages for threshold, grid in _grids(stage)}
    start = {stage.name: stage.settings for stage in stages}
    costs = np.array([sample.costs for sample in samples]).reshape(-1, 3)
    moves: dict[Threshold, float] = {}
    severities: dict[str, np.ndarray] = {}
    profiles: dict[Threshold, np.ndarray] = {}
    stale = set(start)
    for _ in range(_MOST_MOVES if samples else 0):
        for name in stale:
            severities[name] = np.array([_severity(each, name, moves) for each in samples])
            profiles |= {
                threshold: np.array([_profile(each, threshold, grid, moves) for each in samples])
                for threshold, grid in grids.items()
                if threshold.stage == name
            }
        floor = np.array([sample.floor for sample in samples])
        options = []
        for threshold, grid in grids.items():
            others = [own for name, own in severities.items() if name != threshold.stage]
            verdicts = np.maximum(profiles[threshold], np.max([floor, *others], axis=0)[:, None])
            present = moves.get(threshold, getattr(start[threshold.stage], threshold.name))
            gain, place = _best(np.take_along_axis(costs, verdicts, 1), grid.index(present))
            options.append((gain, threshold, grid[place]))
        gain, threshold, value = max(options, default=(0, Threshold("", ""), 0))
        if gain <= 0:
            break
        moves[threshold], stale = value, {threshold.stage}
    return {
        key: value for key, value in moves.items() if value != getattr(start[key.stage], key.name)
    }


def _best(costs: np.ndarray, present: int) -> tuple[float, int]:
    """Given each sample's cost at each value: the greatest gain, and the nearest value with it."""
    gains = costs[:, [present]] - costs
    totals = np.where((gains > 0).sum(axis=0) >= _FEWEST_MENDED, gains.sum(axis=0), 0).round(6)
    best = np.flatnonzero(totals == totals.max())
    return float(totals.max()), int(best[np.abs(best - present).argmin()])


def _grids(stage: Stage) -> Iterator[tuple[Threshold, list[float]]]:
    """The values to try for each number that only judging reads."""
    values = dict(stage.settings)
    for name in sorted(values.keys() - stage.Settings.measuring_part(values).keys()):
        field, value = stage.Settings.model_fields[name], values[name]
        if field.annotation is float:
            allowed: TypeAdapter[float] = TypeAdapter(Annotated[float, field])
            grid = {value}
            for number in _ROUND_NUMBERS:
                if not value or 1 / _FARTHEST_FACTOR <= number / abs(value) <= _FARTHEST_FACTOR:
                    with suppress(ValidationError):
                        grid.add(allowed.validate_python(-number if value < 0 else number))
            yield Threshold(stage.name, name), sorted(grid)


def _profile(
    sample: Sample, threshold: Threshold, grid: list[float], moves: Mapping[Threshold, float]
) -> list[int]:
    def at(place: int) -> int:
        return _severity(sample, threshold.stage, {**moves, threshold: grid[place]})

    last = len(grid) - 1
    return [(first := at(0)), *_steps(at, 0, first, last, at(last))][: len(grid)]


def _steps(at: Callable[[int], int], low: int, at_low: int, high: int, at_high: int) -> list[int]:
    """The values after `low`, up to `high`. A threshold works one way, so bisection finds them."""
    if at_low == at_high or high - low <= 1:
        return [at_high] * (high - low)
    at_middle = at(middle := (low + high) // 2)
    return _steps(at, low, at_low, middle, at_middle) + _steps(at, middle, at_middle, high, at_high)


def _severity(sample: Sample, name: str, moves: Mapping[Threshold, float]) -> int:
    if name not in sample.findings:
        return SEVERITY[Verdict.PASS]
    moved = {key.name: moves[key] for key in moves.keys() - sample.pinned if key.stage == name}
    stage = copy(sample.stages[name])
    stage.settings = stage.settings.model_copy(update=moved)
    return max(
        (SEVERITY[flag.verdict] for flag in flags_of(stage, sample.findings[name])), default=0
    )
