import numpy as np
import pytest

from stainqc import UsageError, examine, open_model
from stainqc.testing import Section, make_slide
from stainqc_plugins.focus.commands import train
from stainqc_plugins.focus.stage import Focus
from stainqc_plugins.focus.training.examples import make_cells
from stainqc_plugins.focus.training.recipe import read_fields


def test_a_short_training_already_ranks_blur(tmp_path):
    make_slide(tmp_path / "a.png", width=512, height=512, tissue=[Section(width=3, height=3)])
    (table := tmp_path / "fields.csv").write_text("file,mpp\na.png,1\n")
    train(table, tmp_path / "focus.onnx", cells=2000, steps=30, minutes=None, workers=1)
    cells, labels = make_cells(read_fields(table), 500, seed=9)
    (output,) = open_model(tmp_path / "focus.onnx", "onnxruntime").run(cells.astype(np.float32))
    assert np.corrcoef(output[:, 0], labels)[0, 1] > 0.4
    chosen = {"focus": {"model": tmp_path / "focus.onnx"}}
    with examine(tmp_path / "a.png", stages=["focus"], mpp=1, stage=chosen) as scan:
        own = scan.findings["focus"].measurements
        assert own["median_blur_um"] != Focus().measure(scan).measurements["median_blur_um"]


@pytest.mark.parametrize(
    ("text", "cause"), [("file,mpp\n", "no images"), ("file\na\n", "line 2"), ("é", "UTF-8")]
)
def test_a_wrong_table_names_its_fault(tmp_path, text, cause):
    (table := tmp_path / "fields.csv").write_text(text, "cp1252")
    with pytest.raises(UsageError, match=cause):
        read_fields(table)
