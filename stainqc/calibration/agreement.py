"""How often verdicts were false, by cause."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Self

from .examples import Example, Ruling

_Z_95 = 1.959964
UNSTATED = "not stated"
_OTHER_WORDS = {"blur": "focus", "unsharp": "focus", "pen": "ink", "marker": "ink"}


@dataclass(frozen=True)
class Rate:
    count: int
    of: int
    share: float | None
    low: float
    """With `high`, Wilson's 95% interval, which holds for few slides and for none found too."""
    high: float

    @classmethod
    def counted(cls, count: int, of: int) -> Self:
        if not of:
            return cls(0, 0, None, 0, 1)
        square = _Z_95**2
        centre = (count + square / 2) / (of + square)
        reach = _Z_95 * math.sqrt(count * (of - count) / of + square / 4) / (of + square)
        low, high = centre - reach if count else 0, centre + reach if count < of else 1
        return cls(count, of, count / of, low, high)

    @classmethod
    def among(cls, answers: Sequence[bool]) -> Self:
        return cls.counted(sum(answers), len(answers))


@dataclass(frozen=True)
class Errors:
    overall: Rate
    by_cause: dict[str, Rate]
    """The commonest first."""


@dataclass(frozen=True)
class Agreement:
    false_holds: Errors
    """Among held scans that were ruled on."""
    false_passes: Errors
    """Among passes that were drawn for an audit."""
    other_false_passes: Errors
    """Among passes that people chose, which need not be like the rest."""
    marked_wrong: dict[str, int]


@dataclass
class Counts:
    """Examples are added one by one, since an archive's would not fit in memory."""

    _holds: list[bool] = field(default_factory=list)
    _holds_by_cause: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))
    _audits: list[Ruling] = field(default_factory=list)
    _other_passes: list[Ruling] = field(default_factory=list)
    _marks: Counter[str] = field(default_factory=Counter)

    def add(self, example: Example) -> None:
        ruling, causes = example.ruling, example.causes
        self._marks.update(example.wrong)
        for cause in causes if ruling else causes & example.wrong:
            self._holds_by_cause[cause].append(
                cause in example.wrong or bool(ruling and ruling.is_good)
            )
        if ruling and causes:
            self._holds.append(ruling.is_good)
        elif ruling:
            (self._audits if example.is_audit else self._other_passes).append(ruling)

    def agreement(self, known_causes: Collection[str]) -> Agreement:
        holds = {cause: Rate.among(own) for cause, own in self._holds_by_cause.items()}
        known = {*known_causes, *holds}
        return Agreement(
            Errors(Rate.among(self._holds), _commonest_first(holds)),
            _false_passes(self._audits, known),
            _false_passes(self._other_passes, known),
            dict(self._marks.most_common()),
        )


def _false_passes(rulings: list[Ruling], known: Collection[str]) -> Errors:
    missed = [ruling for ruling in rulings if not ruling.is_good]
    causes = Counter(cause for ruling in missed for cause in _named_causes(ruling, known))
    rates = {cause: Rate.counted(count, len(rulings)) for cause, count in causes.items()}
    return Errors(Rate.counted(len(missed), len(rulings)), _commonest_first(rates))


def _named_causes(ruling: Ruling, known: Collection[str]) -> set[str]:
    """No flag says why a pass was false, so it is taken from the person's words."""
    words = " ".join((ruling.cause or ruling.note).casefold().split())
    stems = {cause.casefold().removesuffix("s"): cause for cause in known} | _OTHER_WORDS
    named = {
        cause
        for stem, cause in stems.items()
        if re.search(rf"\b{re.escape(stem)}(s|r?ed|r?y|ing)?\b", words)
    }
    return named or {words if ruling.cause else UNSTATED}


def _commonest_first(rates: dict[str, Rate]) -> dict[str, Rate]:
    return dict(sorted(rates.items(), key=lambda each: (-each[1].count, each[0])))
