"""Thresholds that are fitted on some of the rulings, and scored on the others."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stainqc.pipeline.causes import holding, standing_of
from stainqc.pipeline.findings import Verdict
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.verdict import rejudged
from stainqc.settings import Settings, merged, validated
from stainqc.store.naming import inbox_of

from .agreement import Rate
from .examples import Example
from .fitting import SEVERITY, Sample, Threshold, fit

_HELD_OUT_ONE_IN = 3
# A needless review takes a look, and a needless rescan takes the glass back to the scanner.
_COSTS_IF_GOOD = (0.0, 1.0, 2.0)


@dataclass(frozen=True)
class Score:
    good_held: Rate
    """Among the scans that people found good."""
    bad_passed: Rate
    """Among those that they did not."""
    cost: float
    """In needless reviews, with each audited pass standing for those that no one saw."""


@dataclass(frozen=True)
class Move:
    table: tuple[str, ...]
    name: str
    was: float
    value: float


@dataclass(frozen=True)
class Proposal:
    moves: list[Move]
    fitted_on: int
    scored_on: int
    present: Score
    proposed: Score
    is_better: bool
    """On the rulings that it was not fitted on."""


@dataclass(frozen=True)
class Calibrator:
    settings: Settings
    inbox: str | None
    """The one whose own thresholds are moved, in place of the general ones."""
    false_pass_cost: float
    audit_weight: float
    """How many passes one that was audited stands for."""

    def propose(self, examples: Sequence[Example]) -> Proposal:
        """Every example must have a ruling."""
        fitting = [example for example in examples if not _is_held_out(example)]
        held_out = [example for example in examples if _is_held_out(example)]
        plans = Plan.by_inbox(self.settings)
        stages = {stage.name: stage for stage in plans[self.inbox].stages}
        samples = [self._sample(*each, plans) for each in self._with_inboxes(fitting)]
        moves = [
            Move(self._table(key), key.name, getattr(stages[key.stage].settings, key.name), value)
            for key, value in sorted(fit(samples, list(stages.values())).items())
        ]
        present = self._score(held_out, plans)
        proposed = self._score(held_out, Plan.by_inbox(self._moved(moves))) if moves else present
        is_better = proposed.cost < present.cost
        return Proposal(moves, len(fitting), len(held_out), present, proposed, is_better)

    def _with_inboxes(self, examples: Sequence[Example]) -> list[tuple[Example, str | None]]:
        names = self.settings.inbox_names()
        inboxes = (inbox_of(example.slide, names) for example in examples)
        known = (inbox if inbox in self.settings.inbox else None for inbox in inboxes)
        return list(zip(examples, known, strict=True))

    def _sample(
        self, example: Example, inbox: str | None, plans: Mapping[str | None, Plan]
    ) -> Sample:
        report, stages = example.report, {stage.name: stage for stage in plans[inbox].stages}
        measured = [name for name, record in report.stages.items() if record.outcome == "ok"]
        own = self.settings.inbox[inbox].stage if inbox and inbox != self.inbox else {}
        flags = holding(rejudged(report, plans[inbox]).flags)
        return Sample(
            findings={name: report.findings(name) for name in measured if name in stages},
            stages=stages,
            pinned=frozenset(Threshold(stage, name) for stage in own for name in own[stage]),
            floor=max(
                (SEVERITY[one.verdict] for one in flags if one.stage not in stages), default=0
            ),
            costs=self._costs(example),
        )

    def _costs(self, example: Example) -> tuple[float, ...]:
        costs = _COSTS_IF_GOOD if _is_good(example) else (self.false_pass_cost, 0.0, 0.0)
        return tuple(cost * (self.audit_weight if example.is_audit else 1) for cost in costs)

    def _score(self, examples: Sequence[Example], plans: Mapping[str | None, Plan]) -> Score:
        """By `rejudge` itself, so that no shortcut of the fitting can flatter it."""
        good_held, bad_passed, cost = list[bool](), list[bool](), 0.0
        for example, inbox in self._with_inboxes(examples):
            verdict = Verdict(standing_of(rejudged(example.report, plans[inbox])))
            cost += self._costs(example)[SEVERITY[verdict]]
            if _is_good(example):
                good_held.append(verdict != Verdict.PASS)
            else:
                bad_passed.append(verdict == Verdict.PASS)
        return Score(Rate.among(good_held), Rate.among(bad_passed), cost)

    def _table(self, threshold: Threshold) -> tuple[str, ...]:
        return (*(("inbox", self.inbox) if self.inbox else ()), "stage", threshold.stage)

    def _moved(self, moves: Sequence[Move]) -> Settings:
        values = self.settings.model_dump()
        for move in moves:
            change: dict[str, Any] = {move.name: move.value}
            for key in reversed(move.table):
                change = {key: change}
            values = merged(values, change)
        return validated(Settings, values)


def _is_good(example: Example) -> bool:
    return bool(example.ruling and example.ruling.is_good)


def _is_held_out(example: Example) -> bool:
    """A case's slides are alike, so they are all on one side."""
    slide = example.slide
    group = (slide.case or slide.identifier or slide.name).casefold()
    return hashlib.sha256(group.encode()).digest()[0] % _HELD_OUT_ONE_IN == 0
