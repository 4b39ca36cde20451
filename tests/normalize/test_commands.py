import numpy as np
import pytest

import stainqc
from stainqc import UsageError
from stainqc.colour import Template
from stainqc.testing import Section, make_slide
from stainqc.testing.scene import DAB
from stainqc_plugins.normalize.commands import template, train

LAB = Section(strength=1.4, counterstain=(0.05, 0.9, 0.2))
SIZE = {"width": 768, "height": 640}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Two slides of one look, among files that must not count."""
    folder = tmp_path_factory.mktemp("lab")
    for seed in (1, 2):
        make_slide(folder / "slides" / f"{seed}.tiff", tissue=[LAB], seed=seed, **SIZE)
    make_slide(folder / "ihc.tiff", tissue=[Section(counterstain=DAB)], **SIZE)
    (folder / "cut.tiff").write_bytes((folder / "ihc.tiff").read_bytes()[:3000])
    (folder / "notes.txt").write_text("not a slide")
    return folder


def test_a_template_from_a_folder_gives_other_slides_its_look(lab, tmp_path):
    template([lab], tmp_path / "new" / "lab.npz")
    made = Template.load(tmp_path / "new" / "lab.npz")
    assert made.scales[:3] == [1, 2, 4]
    assert made.at(4).colours.std(0).mean() < 0.9 * made.at(0.25).colours.std(0).mean()
    other = make_slide(tmp_path / "other.tiff", tissue=[Section(strength=0.6)], seed=1, **SIZE)
    settings = {"normalize": {"template": tmp_path / "new" / "lab.npz"}}
    middle = stainqc.Box(230, 190, 300, 260)
    with (
        stainqc.examine(other, stages=["normalize"], stage=settings) as scan,
        stainqc.open_slide(lab / "slides/1.tiff") as wanted,
    ):
        result = scan.read(middle, corrected=True).mean((0, 1))
        assert result == pytest.approx(wanted.read(middle).mean((0, 1)), abs=10)


@pytest.mark.parametrize(
    ("source", "out", "message"),
    [
        ("ihc.tiff", "a.npz", "not H&E"),
        ("cut.tiff", "a.npz", "cut.tiff cannot be used"),
        ("absent", "a.npz", "no file or folder"),
        ("slides", "a.tiff", "must end in .npz"),
    ],
)
def test_a_template_that_cannot_be_made_says_why(lab, tmp_path, source, out, message):
    with pytest.raises(UsageError, match=message):
        template([lab / source], tmp_path / out)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("method", "steps"), [("network", 2), ("style", 3)])
def test_a_lab_trains_a_network_resumes_and_uses_it(lab, tmp_path, stained, method, steps):
    torch = pytest.importorskip("torch")
    out, results = tmp_path / "lab.onnx", []
    for total in (steps, 2 * steps):
        train([lab / "slides/1.tiff"], out, method, steps=total, batch=2)
        assert torch.load(out.with_suffix(".checkpoint"))["step"] == total
        copy = out.rename(tmp_path / f"{total}.onnx")
        results.append(stainqc.normalize(stained(), method, model=copy))
    assert not np.array_equal(*results)


def test_a_network_that_is_told_nothing_of_the_slide_still_runs(tmp_path, stained, difference):
    torch = pytest.importorskip("torch")
    from stainqc.learn import export_onnx

    model, example = tmp_path / "released.onnx", {"pictures": torch.zeros(1, 3, 32, 32)}
    export_onnx(torch.nn.ReLU(), model, example, metadata={"normalizer": "network"})
    pale = stained(0.5, 0.5)
    assert difference(stainqc.normalize(pale, "network", model=model), pale) < 1
    with pytest.raises(UsageError, match="cannot take the place of style"):
        stainqc.normalize(pale, "style", model=model)


def test_training_needs_he(lab, tmp_path):
    pytest.importorskip("torch")
    with pytest.raises(UsageError, match="ink-free H&E"):
        train([lab / "ihc.tiff"], tmp_path / "lab.onnx")
