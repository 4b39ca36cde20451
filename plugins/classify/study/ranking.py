"""The paper's table: AUC by centre and mean rank, each with its spread over the repeats."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from .design import Combination
from .journal import Journal, Run


@dataclass(frozen=True)
class Ranking:
    """Best first."""

    combinations: list[Combination]
    centres: list[str]
    aucs: np.ndarray
    """Repeats × combinations × centres."""
    ranks: np.ndarray
    """Repeats × combinations: the rank at each centre, where 1 is best, averaged over centres."""

    @classmethod
    def of(
        cls, combinations: Sequence[Combination], centres: Sequence[str], aucs: np.ndarray
    ) -> "Ranking":
        ranks = rankdata(-aucs, axis=1).mean(axis=2)
        order = np.argsort(ranks.mean(axis=0), kind="stable")
        best_first = [combinations[index] for index in order]
        return cls(best_first, list(centres), aucs[:, order], ranks[:, order])


def rank_finished(
    journal: Journal, combinations: Sequence[Combination], centres: Sequence[str], repeats: int
) -> Ranking | None:
    """Ranks the repeats that every combination has finished; None if there is none yet."""
    aucs = []
    for repeat in range(repeats):
        runs = [Run(combination, repeat) for combination in combinations]
        if all(map(journal.finished, runs)):
            results = [journal.result(run)["auc"] for run in runs]
            aucs.append([[result[centre] for centre in centres] for result in results])
    return Ranking.of(combinations, centres, np.array(aucs)) if aucs else None


def spread(values: np.ndarray) -> np.ndarray:
    """The sample standard deviation over the repeats. One repeat has none: NaN."""
    return values.std(axis=0, ddof=1) if len(values) > 1 else np.full(values.shape[1:], np.nan)
