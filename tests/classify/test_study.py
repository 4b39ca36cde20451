import csv
import json

import numpy as np
import pytest
from PIL import Image

from stainqc import UsageError
from stainqc.testing import Section, make_slide
from stainqc_plugins.classify.commands import study
from stainqc_plugins.classify.patches.normalized import Normalizing
from stainqc_plugins.classify.study.design import combinations
from stainqc_plugins.classify.study.ranking import Ranking
from stainqc_plugins.classify.study.tables import write_csv, write_markdown
from support.patches import write_patches

QUICK = {
    "train_on": "home",
    "normalizations": "identity,grayscale",
    "augmentations": "basic",
    "batch_size": 8,
    "epoch_steps": 30,
    "max_epochs": 1,
    "narrowing": 4,
}


def read_table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_grid_is_the_papers_38():
    grid = combinations()
    assert len(set(grid)) == len(grid) == 38
    grey = [one.augmentation for one in grid if one.normalization == "grayscale"]
    assert grey == ["basic", "morphology", "bc"]


def test_ranks_are_taken_at_each_centre_and_not_from_the_mean_auc(tmp_path):
    first = [[0.99, 0.60, 0.60], [0.50, 0.61, 0.61], [0.50, 0.50, 0.50]]
    second = [[0.99, 0.60, 0.70], [0.50, 0.61, 0.61], [0.40, 0.50, 0.50]]
    grid, centres = combinations("identity", "basic,bc,hed-light"), ["=1+1", "a|b", "<c>"]
    ranking = Ranking.of(grid, centres, np.array([first, second]))
    assert ranking.ranks * 3 == pytest.approx(np.array([[5, 4.5, 8.5], [4, 5, 9]]))
    write_csv(ranking, tmp_path / "table.csv")
    best, runner_up, _ = read_table(tmp_path / "table.csv")
    assert (best["mean_rank"], best["mean_rank_sd"]) == ("1.5000", "0.2357")
    assert (runner_up["augmentation"], runner_up["auc_=1+1"]) == ("bc", "0.5000")
    write_markdown(ranking, tmp_path / "table.md")
    assert r"| a\|b | \<c\> |" in (tmp_path / "table.md").read_text()


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    centres = ["home", "alike", "$reversed"]
    return write_patches(tmp_path_factory.mktemp("patches"), centres, swapped=["$reversed"])


@pytest.fixture(scope="module")
def out(table, tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    study(table, out, repeats=1, **QUICK)
    return out


def test_a_study_scores_every_other_centre_and_draws_its_plots(out):
    rows = read_table(out / "table.csv")
    assert {row["normalization"] for row in rows} == {"identity", "grayscale"}
    for row in rows:
        assert (row["auc_alike"], row["auc_$reversed"]) == ("1.0000", "0.0000")
        assert "auc_home" not in row
    assert np.ptp(np.load(out / "normalized/grayscale.npy"), axis=3).max() <= 1
    described = json.loads((out / "study.json").read_text())
    assert (described["training_patches"], described["validation_patches"]) == ([9, 9], [3, 3])
    for name in ("ranks", "centres", "grid"):
        assert np.asarray(Image.open(out / f"{name}.png")).std() > 10


def test_it_stops_on_time_and_then_runs_only_what_is_missing(table, out, capsys):
    before = {file: file.stat().st_mtime_ns for file in out.glob("runs/*.json")}
    study(table, out, repeats=2, minutes=0, **QUICK)
    assert "Runs left: 2" in capsys.readouterr().out
    study(table, out, repeats=2, **QUICK | {"normalizations": "identity"})
    assert "trained 2/2: identity_basic_1" in capsys.readouterr().err
    assert {file: file.stat().st_mtime_ns for file in before} == before
    first, second = (np.load(out / f"runs/identity_basic_{repeat}.npy") for repeat in (0, 1))
    assert not np.array_equal(first, second, equal_nan=True)
    study(table, out, repeats=2, minutes=0, **QUICK)
    assert {row["repeats"] for row in read_table(out / "table.csv")} == {"1"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train_on": "alike"}, "different study: training_centre was home"),
        ({"narrowing": 2}, "different study: narrowing was 4"),
        ({"train_on": "away"}, "no centre called away"),
        ({"normalizations": "identity,macenco"}, "Did you mean macenko"),
        ({"augmentations": "hed"}, "no augmentation called hed"),
        ({"normalizations": "grayscale", "augmentations": "hsv-light"}, "grayscale goes only"),
    ],
)
def test_a_study_that_cannot_be_run_is_refused(table, out, changes, message):
    with pytest.raises(UsageError, match=message):
        study(table, out, **QUICK | changes)


def test_a_retrained_normalizer_under_the_same_name_makes_another_study(table, tmp_path):
    model, out = tmp_path / "lab.onnx", tmp_path / "study"
    model.write_bytes(b"first")
    study(
        table,
        out,
        network_model=model,
        **QUICK | {"normalizations": "identity", "epoch_steps": 1, "repeats": 1},
    )
    model.write_bytes(b"second")
    with pytest.raises(UsageError, match="different study: model_digests"):
        study(table, out, network_model=model, **QUICK | {"epoch_steps": 1})


def test_the_classifier_learns_at_its_full_width_too(table, tmp_path):
    study(table, tmp_path, **QUICK | {"normalizations": "identity", "repeats": 1, "narrowing": 1})
    assert float(read_table(tmp_path / "table.csv")[0]["auc_alike"]) > 0.9


def test_it_needs_another_centre_with_two_classes(table, tmp_path):
    lines = table.read_text().splitlines()
    for dropped, message in (("alike|reversed", "two centres"), ("tumour,alike", "has no AUC")):
        kept = [line for line in lines if not any(part in line for part in dropped.split("|"))]
        table.with_name("fewer.csv").write_text("\n".join(kept))
        with pytest.raises(UsageError, match=message):
            study(table.with_name("fewer.csv"), tmp_path, **QUICK)


@pytest.mark.parametrize("method", ["macenko", "bejnordi", "style", "network"])
def test_each_slide_gets_its_own_fit(tmp_path, method):
    fields = []
    for strength in (0.6, 1.2):
        tissue = [Section(width=3, height=3, strength=strength)]
        slide = make_slide(tmp_path / "field.png", width=64, height=256, mpp=0.5, tissue=tissue)
        fields.append(np.asarray(Image.open(slide.path)).reshape(4, 64, 64, 3))
    original, normalized = tmp_path / "original.npy", tmp_path / "normalized.npy"
    np.save(original, np.vstack([*fields, np.full((1, 64, 64, 3), 245, np.uint8)]))
    slides = [np.arange(4), np.arange(4, 8), np.array([8])]
    assert Normalizing(method, 0.5).store(original, slides, normalized) == 1
    before, after = (np.load(file).astype(int) for file in (original, normalized))
    assert abs(after[:4] - after[4:8]).mean() < abs(before[:4] - before[4:8]).mean() / 2
    assert np.array_equal(after[8], before[8])
