"""`stainqc evaluate ink`: its measures, its report and the blind test."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import typer
from PIL import Image
from typer.testing import CliRunner

from stainqc import Box, UsageError, open_slide
from stainqc.learn import export_onnx
from stainqc.testing import Section, Stroke, make_slide
from stainqc_plugins.restore.evaluation import commands
from stainqc_plugins.restore.evaluation.classifier import Classifier, signature
from stainqc_plugins.restore.evaluation.evaluation import Evaluation
from stainqc_plugins.restore.evaluation.nuclei import Nuclei
from stainqc_plugins.restore.evaluation.pictures import BlindTest
from stainqc_plugins.restore.evaluation.report import write_report
from stainqc_plugins.restore.evaluation.resnet import resnet50
from stainqc_plugins.restore.evaluation.trials import Field, Trial
from support import required_program

ALL_TISSUE = [Section(width=2, height=2)]


def evaluate(*arguments):
    app = typer.Typer()
    app.command()(commands.evaluate)
    return CliRunner().invoke(app, [str(word) for word in arguments], catch_exceptions=False)


class Darkness(torch.nn.Module):
    """A classifier whose right answers are known: ink is whatever is darker than a level."""

    def __init__(self, level):
        super().__init__()
        self.level = level

    def forward(self, patches):
        return (self.level - patches.mean((1, 2, 3))).sigmoid()


def save_classifier(path, level=125, seen=()):
    facts = {"kind": "ink-classifier", "steps": "1", "slides": json.dumps(list(seen))}
    export_onnx(Darkness(level), path, {"patches": torch.zeros(1, 3, 128, 128)}, metadata=facts)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("evaluation")


@pytest.fixture(scope="module")
def classifier(folder):
    return Classifier(save_classifier(folder / "darkness.onnx"))


@pytest.fixture(scope="module")
def field(folder):
    path = make_slide(folder / "field.png", width=512, height=512, tissue=ALL_TISSUE).path
    with open_slide(path) as slide:
        return Field(path, slide.box, 1.0, slide.read(slide.box))


def trial(field, restored=None):
    inked, everywhere = field.pixels // 4, np.ones(field.box.shape, bool)
    restored = inked if restored is None else restored
    return Trial(field, True, "black", inked, restored, everywhere, everywhere)


def evaluated(classifier, *items):
    evaluation = Evaluation(classifier)
    for item in items:
        evaluation.add(item)
    return evaluation


def test_a_perfect_restorer_meets_every_target(field, classifier):
    evaluation = evaluated(classifier, field, trial(field, field.pixels))
    row = evaluation.rows[0]
    assert [outcome.met for outcome in evaluation.outcomes] == [True, True, True]
    assert (row.inked_called_clean, row.restored_called_clean, row.delta_e_after) == (0, 1, 0)
    assert row.nuclei_before < row.nuclei_after == row.nuclei_of_twin
    assert row.gradient_correlation == row.twin_gradient_correlation


def test_doing_nothing_correlates_perfectly_and_meets_no_target(field, classifier):
    evaluation = evaluated(classifier, field, trial(field))
    assert evaluation.rows[0].gradient_correlation == pytest.approx(1)
    assert [outcome.met for outcome in evaluation.outcomes] == [False, False, False]


def test_other_tissue_passes_for_clean_but_fails_on_edges_and_nuclei(field, classifier):
    evaluation = evaluated(classifier, field, trial(field, field.pixels[::-1, ::-1].copy()))
    row = evaluation.rows[0]
    assert [outcome.met for outcome in evaluation.outcomes] == [True, False, False]
    assert abs(row.gradient_correlation) < 0.2
    assert row.nuclei_invented > 0.1 * row.nuclei_after


def test_one_painted_nucleus_is_counted_as_invented(field, classifier):
    twin = field.pixels.copy()
    twin[200:260, 200:260] = (230, 170, 205)
    painted = twin.copy()
    painted[227:234, 227:234] = (70, 50, 130)
    evaluation = evaluated(classifier, trial(replace(field, pixels=twin), painted))
    assert evaluation.rows[0].nuclei_invented == 1
    assert evaluation.outcomes[-1].met is False


def test_a_classifier_that_calls_everything_clean_flatters_nobody(field, tmp_path):
    lenient = Classifier(save_classifier(tmp_path / "lenient.onnx", level=0))
    evaluation = evaluated(lenient, field, trial(field))
    assert evaluation.rows[0].restored_called_clean == 1
    assert (evaluation.accuracy.on_inked, evaluation.accuracy.on_clean) == (0, 1)
    assert [outcome.met for outcome in evaluation.outcomes[:2]] == [None, None]


def test_the_classifier_is_a_resnet_50():
    assert sum(weights.numel() for weights in resnet50(1000).parameters()) == 25_557_032


def test_what_the_detector_finds_on_real_tissue_is_mostly_nuclei(real_data):
    found = right = 0
    for path in sorted(real_data.glob("nuclei/*.jpg"))[::6]:
        centres = Nuclei.find(np.asarray(Image.open(path)), 0.25).centres
        drawn = np.asarray(Image.open(path.with_name(f"{path.stem}-nuclei.png"))) > 0
        found, right = found + centres.sum(), right + (centres & drawn).sum()
    assert found > 1000 and right > 0.7 * found


def test_the_command_trains_a_classifier_and_tests_it_on_other_slides(tmp_path):
    for seed in range(2):
        size = {"width": 256, "height": 256}
        make_slide(tmp_path / "lab" / f"{seed}.png", **size, tissue=ALL_TISSUE, seed=seed)
    out = tmp_path / "out"
    evaluate("--clean", tmp_path / "lab", "--out", out, "--mpp", 1, "--steps", 1, "--batch", 4)
    figures = json.loads((out / "report.json").read_text())
    trained = Classifier(out / "classifier.onnx")
    assert [trained.has_seen(tmp_path / "lab" / f"{seed}.png") for seed in (0, 1)] == [False, True]
    assert figures["slides"] == 1
    assert figures["classifier"]["steps"] == 1 and not figures["classifier"]["trusted"]
    categories = [row["category"] for row in figures["rows"]]
    assert categories == ["black", "blue", "green", "other", "all but opaque", "opaque"]


def test_a_slides_own_ink_is_evaluated_by_its_category(tmp_path):
    stroke = Stroke([(0.3, 0.1), (0.3, 0.9)], "blue", width_um=900)
    slide = make_slide(tmp_path / "a.tiff", width=1024, height=768, mpp=3, ink=[stroke])
    judge = save_classifier(tmp_path / "darkness.onnx")
    evaluate(slide.path, "--classifier", judge, "--out", tmp_path / "a.html", "--fields", 1)
    blue, summed = json.loads((tmp_path / "a.json").read_text())["rows"]
    assert (blue["ink"], blue["category"], summed["category"]) == ("real", "blue", "all but opaque")
    assert blue["inked_called_clean"] < blue["restored_called_clean"] == 1
    assert blue["delta_e_after"] is None and blue["nuclei_after"] is None


def test_a_slide_that_the_classifier_has_seen_is_never_tested(field, tmp_path):
    judge = save_classifier(tmp_path / "seen.onnx", seen=[signature(field.slide)])
    renamed = shutil.copy(field.slide, tmp_path / "renamed.png")
    with pytest.raises(UsageError, match="nothing to evaluate"):
        evaluate(renamed, "--classifier", judge, "--out", tmp_path)


def test_a_wrong_method_is_refused_before_any_training(field, tmp_path):
    with pytest.raises(UsageError, match=r"stage\.restore\.method.*cyclegan"):
        evaluate(field.slide, "--method", "magic", "--out", tmp_path)
    assert not list(tmp_path.iterdir())


def flat_fields(count):
    """Each field, clean or restored, has a grey level of its own."""
    for index in range(count):
        pixels = np.full((500, 500, 3), 130 + index, np.uint8)
        field = Field(Path(f"<i>{index}.png"), Box(0, 0, 500, 500), None, pixels)
        yield from (field, trial(field, pixels))


@pytest.mark.parametrize(("fields", "each"), [(110, 50), (9, 4), (1, 0)])
def test_the_blind_test_is_half_restored_and_shows_no_place_twice(fields, each):
    test = BlindTest()
    for item in flat_fields(fields):
        test.add(item)
    patches = test.patches()
    assert sorted(patch["restored"] for patch in patches) == [False] * each + [True] * each
    assert len({patch["picture"] for patch in patches}) == 2 * each


def test_the_page_runs_and_scores_the_blind_test(classifier, tmp_path):
    from playwright.sync_api import sync_playwright

    chromium = required_program("chromium")
    evaluation = evaluated(classifier, *flat_fields(8))
    write_report(evaluation, "field", False, tmp_path / "report.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        patches = json.loads(page.text_content("#patches"))
        truth = {patch["picture"]: patch["restored"] for patch in patches}
        page.click("#start")
        page.click("#restored")
        page.keyboard.press("b")
        missed = 0
        for position in range(1, 9):
            assert page.inner_text("#position") == f"{position} of 8"
            assert page.is_hidden("#score")
            restored = truth[page.get_attribute("#patch", "src")]
            missed += restored
            page.keyboard.press("r" if restored and missed > 1 else "c")
        cells = ("restored-as-clean", "clean-as-restored", "right", "chance")
        score = [page.inner_text(f"#{cell}") for cell in cells]
        assert score == ["25% (1 of 4)", "0% (0 of 4)", "88% (7 of 8)", f"{9 / 256:.3f}"]
        with page.expect_download() as saved:
            page.click("#answers")
        assert Path(saved.value.path()).read_text().count("restored,clean") == 1
        assert "<i>" in page.text_content("#pictures")
        assert {url.split(":")[0] for url in requested} <= {"file", "data"}
