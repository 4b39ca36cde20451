"""Runs the trials and gathers what the report shows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import structlog

from stainqc import DamagedSlide, UnsupportedSlide, UsageError

from ..training.patches.cutting import Sources
from .classifier import Classifier
from .figures import Accuracy, Outcome, Row, mean, outcomes
from .measures import Measures, clean_calls, measure
from .pictures import BlindTest, Example
from .trials import CATEGORIES, Field, Trial, Trials

log = structlog.get_logger()

REAL, GENERATED = "real", "generated"
_RESTORABLE = "all but opaque"


@dataclass
class Evaluation:
    classifier: Classifier
    slides: set[Path] = field(default_factory=set)
    blind_test: BlindTest = field(default_factory=BlindTest)
    _clean_calls: list[bool] = field(default_factory=list)
    _measures: dict[tuple[str, str], Measures] = field(
        default_factory=lambda: defaultdict(Measures)
    )
    _examples: dict[tuple[str, str], list[Example]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def add(self, item: Field | Trial) -> None:
        self.blind_test.add(item)
        if isinstance(item, Field):
            self._clean_calls += clean_calls(item, self.classifier)
            return
        found = measure(item, self.classifier)
        if (called_clean := mean(found.restored_called_clean)) is not None:
            group = GENERATED if item.generated else REAL, item.category
            self.slides.add(item.field.slide)
            self._measures[group] += found
            self._examples[group].append(Example.of(item, called_clean, mean(found.delta_e_after)))

    @property
    def rows(self) -> list[Row]:
        rows = []
        for ink in (REAL, GENERATED):
            groups = {name: self._measures[ink, name] for name in CATEGORIES}
            opaque = groups.pop("opaque")
            groups |= {_RESTORABLE: sum(groups.values(), Measures()), "opaque": opaque}
            rows += [Row.of(ink, name, found) for name, found in groups.items()]
        return [row for row in rows if row.patches]

    @property
    def accuracy(self) -> Accuracy:
        calls = [not call for found in self._measures.values() for call in found.inked_called_clean]
        clean = self._clean_calls
        return Accuracy(self.classifier.steps, len(calls), mean(calls), len(clean), mean(clean))

    @property
    def outcomes(self) -> list[Outcome]:
        summaries = (row for row in self.rows if row.category == _RESTORABLE)
        return [outcome for row in summaries for outcome in outcomes(row, self.accuracy)]

    def examples(self) -> Iterator[tuple[str, Example]]:
        """The middle field and the worst of each group, with a title."""
        for row in self.rows:
            group = self._examples.get((row.ink, row.category), [])
            ranked = sorted(group, key=lambda shown: (shown.called_clean, -(shown.delta_e or 0)))
            title = f"{row.category.capitalize()} ink, {row.ink}"
            if len(ranked) > 1:
                yield f"{title}: the median of {len(ranked)} fields", ranked[len(ranked) // 2]
            if ranked:
                yield f"{title}: the {'worst' if len(ranked) > 1 else 'only'} field", ranked[0]


def evaluate(sources: Sources, trials: Trials, classifier: Classifier) -> Evaluation:
    evaluation = Evaluation(classifier)
    for path in (*sources.slides, *sources.clean):
        if classifier.has_seen(path):
            log.info("left out", slide=path.name, cause="The classifier was trained on it.")
            continue
        log.info("evaluating", slide=path.name)
        try:
            for item in trials.on(path, known_clean=path in sources.clean):
                evaluation.add(item)
        except (DamagedSlide, UnsupportedSlide) as error:
            log.warning("left out", slide=path.name, cause=str(error))
    if not evaluation.slides:
        raise UsageError(
            "There is nothing to evaluate. It takes a slide that the classifier was not trained "
            "on, with tissue at least 128 pixels wide."
        )
    return evaluation
