"""Which of the paper's conclusions a finished study of two classes can confirm.

    python -m benchmarks classify_study LABELS.csv STUDY_FOLDER

Each contrast is a difference in mean AUC between two groups of the table's combinations, over all
their finished runs. Its 95% interval comes from resampling each test centre's slides, and from the
noise between runs, pooled over combinations. The training set is not resampled.
"""

import csv
import json
import sys
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from stainqc_plugins.classify.patches.labelled import LabelledPatches
from stainqc_plugins.classify.patches.source import read_patches
from stainqc_plugins.classify.study.design import Combination, combinations

RESAMPLES = 2000
PLAIN, COLOUR = "basic,morphology,bc", "hsv-light,hsv-strong,hed-light,hed-strong"
CLASSICAL, NETWORKS = "macenko,bejnordi", "style,network"
FITTED = f"{CLASSICAL},{NETWORKS}"
IN_COLOUR = f"identity,{FITTED}"
CONTRASTS = {
    "colour augmentation − none, unnormalized": (("identity", COLOUR), ("identity", PLAIN)),
    "colour augmentation − none, normalized": ((FITTED, COLOUR), (FITTED, PLAIN)),
    "bc − basic": (("", "bc"), ("", "basic")),
    "HED − HSV": ((IN_COLOUR, "hed-light,hed-strong"), (IN_COLOUR, "hsv-light,hsv-strong")),
    "light − strong": ((IN_COLOUR, "hed-light,hsv-light"), (IN_COLOUR, "hed-strong,hsv-strong")),
    "normalized − not, without colour augmentation": ((FITTED, PLAIN), ("identity", PLAIN)),
    "normalized − not, with colour augmentation": ((FITTED, COLOUR), ("identity", COLOUR)),
    "networks − classical normalizers": ((NETWORKS, ""), (CLASSICAL, "")),
    "grayscale − identity": (("grayscale", PLAIN), ("identity", PLAIN)),
}
# The order of the paper's Table 1, best first.
PAPER = """
    identity+hed-light style+hed-light network+hsv-light network+hed-light identity+hsv-strong
    network+hsv-strong network+hed-strong identity+hed-strong style+hsv-strong style+hsv-light
    style+hed-strong grayscale+bc macenko+hsv-strong bejnordi+hed-strong macenko+hed-strong
    bejnordi+hsv-strong network+bc identity+hsv-light bejnordi+hed-light bejnordi+hsv-light
    bejnordi+bc style+bc macenko+hsv-light network+basic network+morphology macenko+hed-light
    macenko+morphology grayscale+morphology style+morphology grayscale+basic macenko+bc
    bejnordi+morphology macenko+basic style+basic bejnordi+basic identity+bc identity+morphology
    identity+basic
"""


def slide_weights(patches: LabelledPatches, members: np.ndarray, seed: int) -> np.ndarray:
    """Resamples × patches. The first row is the data as they are. An unknown slide is one patch."""
    names = [patches.patches[index].slide or f"patch {index}" for index in members]
    slides = np.unique(names, return_inverse=True)[1]
    count = slides.max() + 1
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return np.vstack([np.ones(count), draws])[:, slides]


def resampled_aucs(patches: LabelledPatches, centres: list[str], scores: np.ndarray) -> np.ndarray:
    """One run's AUC, averaged over the centres, in each resample."""
    aucs = []
    for seed, centre in enumerate(centres):
        members = patches.centres[centre]
        weights, own = slide_weights(patches, members, seed), scores[members]
        second = patches.labels[members] == 1
        wins = (1 + np.sign(own[second, None] - own[~second])) / 2
        ahead, behind = weights[:, second], weights[:, ~second]
        aucs.append((ahead @ wins * behind).sum(1) / (ahead.sum(1) * behind.sum(1)))
    return np.mean(aucs, axis=0)


def main(labels: Path, folder: Path) -> None:
    patches = read_patches(labels)
    centres = list(json.loads((folder / "study.json").read_text())["test_patches"])
    with (folder / "table.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    ranked = [Combination(row["normalization"], row["augmentation"]) for row in rows]
    runs = {}
    for combination in ranked:
        files = sorted(folder.glob(f"runs/{'_'.join(combination)}_*.npy"))
        runs[combination] = np.array(
            [resampled_aucs(patches, centres, np.load(file)[:, 1]) for file in files]
        )
    variances = [own[:, 0].var(ddof=1) for own in runs.values() if len(own) > 1]
    if not variances:
        sys.exit("No combination has two finished runs, so the noise between runs is unknown.")
    noise, random, aucs = np.sqrt(np.mean(variances)), np.random.default_rng(0), {}
    print(f"Runs: {sum(map(len, runs.values()))}")
    print(f"Standard deviation between runs: {noise:.3f}, from {len(variances)} combinations")
    for combination, own in runs.items():
        errors = random.normal(0, noise / np.sqrt(len(own)), RESAMPLES)
        aucs[combination] = own.mean(axis=0) + np.append(0, errors)
    for name, groups in CONTRASTS.items():
        sides = [[aucs[one] for one in combinations(*group) if one in aucs] for group in groups]
        if all(sides):
            found, *resampled = np.mean(sides[0], axis=0) - np.mean(sides[1], axis=0)
            low, high = np.nanpercentile(resampled, (2.5, 97.5))
            print(f"{name}: {found:+.3f} ({low:+.3f} to {high:+.3f})")
    in_paper = [PAPER.split().index("+".join(combination)) for combination in ranked]
    agreement = spearmanr(in_paper, range(len(ranked))).statistic
    print(f"Spearman correlation with the paper's order: {agreement:.2f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
