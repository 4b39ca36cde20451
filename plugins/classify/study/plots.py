"""A ranking as pictures."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stainqc.learn import AUGMENTATIONS

from .ranking import Ranking, spread

_DOTS_AN_INCH = 100


def write_plots(ranking: Ranking, folder: Path) -> None:
    tall = 1.6 + 0.22 * len(ranking.combinations)
    plots = {
        "ranks.png": (_ranks, (7, tall)),
        "centres.png": (_centres, (4 + 0.7 * len(ranking.centres), tall + 1.2)),
        "grid.png": (_grid, (7.5, 4)),
    }
    # A centre's name may hold a dollar sign.
    with rc_context({"text.parse_math": False, "font.size": 9}):
        for name, (draw, inches) in plots.items():
            figure = Figure(inches, _DOTS_AN_INCH, layout="constrained")
            draw(figure.subplots(), ranking)
            figure.savefig(folder / name)


def _ranks(axes: Axes, ranking: Ranking) -> None:
    places = np.arange(len(ranking.combinations))
    deviations = np.nan_to_num(spread(ranking.ranks))
    axes.errorbar(ranking.ranks.mean(axis=0), places, xerr=deviations, fmt="o", capsize=2)
    axes.set_yticks(places, _labels(ranking))
    axes.set(ylim=(len(places) - 0.5, -0.5), xlim=(0.5, len(places) + 0.5))
    axes.set_xlabel(f"Mean rank (1 is best) ± standard deviation; repeats: {len(ranking.ranks)}")
    axes.grid(alpha=0.3)


def _centres(axes: Axes, ranking: Ranking) -> None:
    _numbered_cells(axes, ranking.aucs.mean(axis=0), _labels(ranking), ranking.centres)
    axes.set_title("AUC at each centre")


def _grid(axes: Axes, ranking: Ranking) -> None:
    rows = list(dict.fromkeys(combination.normalization for combination in ranking.combinations))
    used = {combination.augmentation for combination in ranking.combinations}
    columns = [name for name in AUGMENTATIONS if name in used]
    means = np.full((len(rows), len(columns)), np.nan)
    for (row, column), mean in zip(ranking.combinations, ranking.aucs.mean((0, 2)), strict=True):
        means[rows.index(row), columns.index(column)] = mean
    _numbered_cells(axes, means, rows, columns)
    axes.set(title="Mean AUC at the other centres", xlabel="augmentation", ylabel="normalization")


def _numbered_cells(axes: Axes, values: np.ndarray, rows: list[str], columns: list[str]) -> None:
    axes.imshow(values, aspect="auto")
    midway = (np.nanmin(values) + np.nanmax(values)) / 2
    axes.set_yticks(range(len(rows)), rows)
    axes.set_xticks(range(len(columns)), columns, rotation=35, ha="right")
    for row, column in np.argwhere(~np.isnan(values)):
        value = values[row, column]
        colour = "black" if value > midway else "white"
        axes.text(column, row, f"{value:.3f}", ha="center", va="center", color=colour)


def _labels(ranking: Ranking) -> list[str]:
    return [" + ".join(combination) for combination in ranking.combinations]
