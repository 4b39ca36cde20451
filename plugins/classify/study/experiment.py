"""A whole study, from patches to table and plots. It carries on from whatever is finished."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import structlog

from stainqc import file_digest, fit_normalization, normalizer_named
from stainqc.colour import ContextNormalizer, Template

from ..patches.labelled import LabelledPatches
from ..patches.normalized import Normalizing, sample_of
from ..patches.split import Split, split_by_slide
from ..patches.store import decode_patches
from ..training.schedule import Schedule
from .design import Centres, Combination, choose_centres
from .journal import Journal, Run
from .plots import write_plots
from .ranking import Ranking, rank_finished
from .tables import write_csv, write_markdown
from .trial import Trial, prepare_patches
from .workers import Workers

log = structlog.get_logger()


@dataclass(frozen=True)
class Protocol:
    """What must stay the same while a study is carried on."""

    training_centre: str | None = None
    mpp: float | None = None
    crop: int | None = None
    schedule: Schedule = field(default_factory=Schedule)
    seed: int = 0
    models: Mapping[str, Path] = field(default_factory=dict)
    """A lab's own normalizing networks, by method."""
    narrowing: int = 1
    """What the classifier's numbers of filters are divided by."""


def run_study(
    patches: LabelledPatches,
    out: Path,
    protocol: Protocol,
    combinations: Sequence[Combination],
    repeats: int,
    workers: int = 1,
    minutes: float | None = None,
) -> tuple[Ranking | None, int]:
    """Returns the ranking of the finished repeats, and how many runs remain."""
    journal, pool = Journal(out), Workers(workers, out / "training.log", minutes)
    centres = choose_centres(patches, protocol.training_centre)
    split = split_by_slide(patches, patches.centres[centres.training], protocol.seed)
    pixels = decode_patches(patches, journal.patches("identity"), protocol.crop)
    # Repeat by repeat, so that a study that stops early has whole repeats to rank.
    runs = [Run(combination, repeat) for repeat in range(repeats) for combination in combinations]
    waiting = [run for run in runs if not journal.finished(run)]
    methods = {run.combination.normalization for run in waiting} - {"identity"}
    normalizings = _normalizings(sorted(methods), sample_of(pixels, split.training), protocol)
    journal.begin(_description(patches, pixels, protocol, centres, split))
    slides = list(patches.slides.values())
    trial = Trial(
        journal,
        patches.labels,
        split,
        centres.tests,
        protocol.schedule,
        protocol.seed,
        protocol.narrowing,
    )
    with pool:
        unprepared = [one for one in normalizings if not journal.patches(one.method).exists()]
        pool.run(
            "normalized",
            {one.method: partial(prepare_patches, journal, one, slides) for one in unprepared},
        )
        pool.run(
            "trained", {run.name: partial(trial, run) for run in waiting}, len(runs) - len(waiting)
        )
    if left_alone := journal.left_alone():
        log.warning("some patches are not normalized", **left_alone)
    ranking = rank_finished(journal, combinations, list(centres.tests), repeats)
    if ranking:
        write_csv(ranking, out / "table.csv")
        write_markdown(ranking, out / "table.md")
        write_plots(ranking, out)
    return ranking, sum(not journal.finished(run) for run in runs)


def _normalizings(
    methods: list[str], training: np.ndarray, protocol: Protocol
) -> list[Normalizing]:
    """As in the paper, the template is the look of the training patches."""
    found = []
    for method in methods:
        own_look = issubclass(normalizer_named(method), ContextNormalizer) or method == "grayscale"
        template = None if own_look else Template.of_images(training, protocol.mpp)
        model = protocol.models.get(method)
        # A wrong model is refused now, not after the other methods' patches are made.
        fit_normalization(training[:1], method, template, model=model)
        found.append(Normalizing(method, protocol.mpp, template, model))
    return found


def _description(
    patches: LabelledPatches, pixels: np.ndarray, protocol: Protocol, centres: Centres, split: Split
) -> dict[str, Any]:
    def counted(members: np.ndarray) -> list[int]:
        return np.bincount(patches.labels[members], minlength=len(patches.classes)).tolist()

    return {
        "patches_digest": patches.fingerprint(pixels),
        "patch_pixels": pixels.shape[1],
        "training_centre": centres.training,
        "mpp": protocol.mpp,
        "seed": protocol.seed,
        **asdict(protocol.schedule),
        "narrowing": protocol.narrowing,
        "models": {method: path.name for method, path in protocol.models.items()},
        "model_digests": {method: file_digest(path) for method, path in protocol.models.items()},
        "classes": patches.classes,
        "training_patches": counted(split.training),
        "validation_patches": counted(split.validation),
        "test_patches": {name: counted(members) for name, members in centres.tests.items()},
    }
