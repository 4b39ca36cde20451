"""A ranking as CSV, and as text to read."""

import csv
import re
from pathlib import Path

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from .ranking import Ranking, spread


def write_csv(ranking: Ranking, path: Path) -> None:
    # Each centre's name follows a prefix, so that no spreadsheet takes it for a formula.
    names = ["mean_rank", "mean_auc", *(f"auc_{centre}" for centre in ranking.centres)]
    figures = _figures(ranking)
    pairs = np.stack([figures.mean(axis=0), spread(figures)], axis=2).reshape(-1, 2 * len(names))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        columns = [column for name in names for column in (name, f"{name}_sd")]
        writer.writerow(["normalization", "augmentation", "repeats", *columns])
        for combination, row in zip(ranking.combinations, pairs, strict=True):
            cells = ["" if np.isnan(value) else f"{value:.4f}" for value in row]
            writer.writerow([*combination, len(figures), *cells])


def _readable_rows(ranking: Ranking) -> list[list[str]]:
    """The header, then each figure with its spread in brackets."""
    figures = _figures(ranking)
    digits = [1] + [3] * (figures.shape[2] - 1)
    rows = [["normalization", "augmentation", "mean rank", "mean AUC", *ranking.centres]]
    for combination, means, spreads in zip(
        ranking.combinations, figures.mean(axis=0), spread(figures), strict=True
    ):
        rows.append([*combination, *map(_with_spread, means, spreads, digits)])
    return rows


def write_markdown(ranking: Ranking, path: Path) -> None:
    header, *rows = _readable_rows(ranking)
    header = [re.sub(r"([^\w ])", r"\\\1", " ".join(name.split())) for name in header]
    lines = [header, ["---"] * len(header), *rows]
    path.write_text("".join(f"| {' | '.join(cells)} |\n" for cells in lines), "utf-8")


def print_ranking(ranking: Ranking) -> None:
    """Without the centres, which are too many for a terminal."""
    header, *rows = (row[:4] for row in _readable_rows(ranking))
    table = Table(*header, box=box.SIMPLE)
    for row in rows:
        table.add_row(*row)
    Console().print(table)


def _figures(ranking: Ranking) -> np.ndarray:
    return np.dstack([ranking.ranks, ranking.aucs.mean(axis=2), ranking.aucs])


def _with_spread(mean: float, deviation: float, digits: int) -> str:
    return f"{mean:.{digits}f}" + ("" if np.isnan(deviation) else f" ({deviation:.{digits}f})")
