import onnx
import pytest

from stainqc import BackendError
from stainqc.inference.half import in_half_precision
from stainqc.inference.profile import Profile
from stainqc.inference.tensorrt_backend.cache import EngineCache

SMALL = Profile(((1, 3, 8, 8),), ((4, 3, 64, 64),))
LARGE = Profile(((1, 3, 8, 8),), ((4, 3, 128, 128),))


@pytest.fixture
def load(tmp_path, small_unet):
    """Gives the number of the build that the engine came from."""
    builds = []

    def build(model, profile):
        builds.append(profile)
        return str(len(builds)).encode()

    def load(version="11.0", gpu="A", half=False, profile=SMALL, deserialize=int):
        model = onnx.load(small_unet)
        cache = EngineCache(tmp_path / "engines", version, gpu)
        return cache.load(in_half_precision(model) if half else model, profile, build, deserialize)

    return load


@pytest.mark.parametrize(
    "change", [{"version": "11.1"}, {"gpu": "B"}, {"half": True}, {"profile": LARGE}], ids=str
)
def test_an_engine_is_kept_for_its_own_model_shapes_version_and_gpu(load, change):
    assert [load(), load(**change), load(), load(**change)] == [1, 2, 1, 2]


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:-1] + b"7"])
def test_a_damaged_engine_is_rebuilt(load, tmp_path, damage):
    load()
    (path,) = (tmp_path / "engines").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [load(), load()] == [2, 2]


def test_an_engine_that_tensorrt_refuses_is_rebuilt(load):
    load()
    assert load(deserialize=lambda plan: None if plan == b"1" else int(plan)) == 2
    assert load() == 2


def test_a_new_engine_that_tensorrt_refuses_is_not_kept(load, tmp_path):
    assert load(deserialize=lambda plan: None) is None
    assert not list(tmp_path.rglob("*.engine"))


def test_a_cache_that_cannot_be_written_only_costs_time(load, tmp_path):
    (tmp_path / "engines").touch()
    assert [load(), load()] == [1, 2]


def test_a_failed_build_gives_the_reason_that_tensorrt_logged(small_unet):
    pytest.importorskip("tensorrt_rtx")
    from stainqc.inference.tensorrt_backend.builder import build_plan

    odd_sides = Profile(((1, 3, 9, 9),), ((1, 3, 9, 9),))
    with pytest.raises(BackendError, match=r"could not build an engine.*Concat"):
        build_plan(onnx.load(small_unet), odd_sides, for_this_gpu=False)
