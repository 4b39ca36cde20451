"""A file that a setting names wrongly is refused before any slide is touched."""

import numpy as np
import pytest
import torch

import stainqc
from stainqc import UsageError, check_model, open_model
from stainqc.learn import export_onnx
from stainqc.pipeline.plan import Plan
from stainqc_plugins.focus.gauge import WEIGHTS
from stainqc_plugins.normalize.networks import Network
from support import stainqc as command

# Each stage, its setting that names a model, and what else that needs.
MODEL_SETTINGS = [
    ("tissue", "model", {}),
    ("ink", "model", {}),
    ("ink", "circled_model", {}),
    ("ink", "close_up_model", {}),
    ("artefacts", "model", {}),
    ("focus", "model", {}),
    ("restore", "model", {}),
    ("restore", "model", {"method": "cyclegan"}),
    ("normalize", "model", {"method": "network"}),
    ("normalize", "model", {"method": "style"}),
    ("classify", "model", {"mpp": 1, "patch_pixels": 32}),
]


@pytest.fixture
def junk(tmp_path):
    (tmp_path / "junk.onnx").write_text("not a model")
    return tmp_path / "junk.onnx"


def plan(stage, **settings):
    return Plan.of(stainqc.Settings(stage={stage: settings}))


@pytest.mark.parametrize(("stage", "setting", "others"), MODEL_SETTINGS)
def test_junk_and_models_for_another_job_are_refused(junk, small_unet, stage, setting, others):
    for wrong in (junk, small_unet, *([] if stage == "focus" else [WEIGHTS])):
        with pytest.raises(UsageError, match=wrong.name):
            plan(stage, **others, **{setting: wrong})


@pytest.mark.parametrize(
    ("stage", "setting"),
    [("normalize", "template"), ("artefacts", "templates"), ("restore", "reference")],
)
def test_a_junk_picture_or_template_is_refused(junk, stage, setting):
    with pytest.raises(UsageError, match=junk.name):
        plan(stage, **{setting: [junk] if setting == "templates" else junk})


def test_the_daemon_does_not_start_on_one(junk, inbox, out):
    variable = {"STAINQC_STAGE__CLASSIFY__MODEL": str(junk)}
    done = command("watch", inbox, "--out", out, "--port", "0", env=variable, status=2)
    assert "not an ONNX model" in " ".join(done.stderr.split())


def test_the_refusal_names_what_differs(small_unet):
    shipped = Network.shipped_model
    check_model(shipped, shipped, normalizer="network")
    with pytest.raises(UsageError, match="takes any × 1 × 32 × 32, not any × 3 × any × any"):
        check_model(WEIGHTS, shipped)
    with pytest.raises(UsageError, match="has nothing for `normalizer`, not network"):
        Network.check(small_unet)


@pytest.mark.parametrize("backend", ["onnxruntime", "torch"])
def test_each_back_end_names_a_file_that_it_cannot_open(junk, backend):
    with pytest.raises(UsageError, match=r"junk\.onnx is not an ONNX model"):
        open_model(junk, backend)
    with pytest.raises(UsageError, match=r"absent\.onnx cannot be read"):
        open_model(junk.with_name("absent.onnx"), backend)


def test_a_model_that_is_replaced_is_loaded_again(tmp_path):
    path, ones = tmp_path / "model.onnx", np.ones((1, 2), np.float32)
    export_onnx(torch.nn.ReLU(), path, {"x": torch.ones(1, 2)})
    assert open_model(path) is open_model(path)
    assert open_model(path).run(-ones)[0].max() == 0
    export_onnx(torch.nn.Tanh(), path, {"x": torch.ones(1, 2)})
    assert open_model(path).run(-ones)[0].max() == pytest.approx(np.tanh(-1))
