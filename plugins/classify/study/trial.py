"""What a study's workers do: normalize patches, then train at one centre and score at the rest."""

import time
from dataclasses import dataclass

import numpy as np

from ..patches.normalized import Normalizing
from ..patches.split import Split
from ..patches.store import open_store
from ..training.fit import fit, predict
from ..training.schedule import Schedule
from ..training.scores import auc
from .journal import Journal, Run


def prepare_patches(journal: Journal, normalizing: Normalizing, slides: list[np.ndarray]) -> None:
    method = normalizing.method
    left_alone = normalizing.store(journal.patches("identity"), slides, journal.patches(method))
    journal.record_left_alone(method, left_alone)


@dataclass(frozen=True)
class Trial:
    """What all the runs of a study share."""

    journal: Journal
    labels: np.ndarray
    split: Split
    tests: dict[str, np.ndarray]
    schedule: Schedule
    seed: int
    narrowing: int

    def __call__(self, run: Run) -> None:
        started = time.monotonic()
        pixels = open_store(self.journal.patches(run.combination.normalization))
        checkpoint = self.journal.file(run, ".pt")
        fitted = fit(
            pixels,
            self.labels,
            self.split,
            augmentation=run.combination.augmentation,
            schedule=self.schedule,
            seed=self.seed + run.repeat,
            checkpoint=checkpoint,
            narrowing=self.narrowing,
        )
        scored = np.concatenate([self.split.validation, *self.tests.values()])
        probabilities = np.full((len(self.labels), self.labels.max() + 1), np.nan, np.float32)
        probabilities[scored] = predict(fitted.network, pixels, scored)
        np.save(self.journal.file(run, ".npy"), probabilities)

        def auc_of(members: np.ndarray) -> float:
            return auc(self.labels[members], probabilities[members])

        result = {
            "auc": {centre: auc_of(members) for centre, members in self.tests.items()},
            "validation_auc": auc_of(self.split.validation),
            "validation_loss": fitted.validation_loss,
            "guessing": fitted.guessing,
            "epochs": fitted.epochs,
            "seconds": round(time.monotonic() - started, 1),
        }
        self.journal.record(run, result)
        checkpoint.unlink(missing_ok=True)
