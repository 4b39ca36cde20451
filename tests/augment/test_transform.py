import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch.utils.data import DataLoader, Dataset

import stainqc
from stainqc.learn import AUGMENTATIONS, Augmentation, AugmentationRanges, augment

PICTURE = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
TENSOR = torch.from_numpy(PICTURE).permute(2, 0, 1)


class Copies(Dataset):
    def __init__(self, transform):
        self.transform = transform

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return self.transform(TENSOR)


def test_the_seven_have_the_papers_ranges():
    morphology = AugmentationRanges(True, (0.8, 1.2), (80, 120), (9, 11), (0, 0.1), (0, 0.1))
    bc = replace(morphology, brightness=(0.65, 1.35), contrast=(0.5, 1.5))
    assert {
        "basic": AugmentationRanges(turns=True),
        "morphology": morphology,
        "bc": bc,
        "hsv-light": replace(bc, hue=0.1, saturation=0.1),
        "hsv-strong": replace(bc, hue=1, saturation=1),
        "hed-light": replace(bc, hed=0.05),
        "hed-strong": replace(bc, hed=0.2),
    } == AUGMENTATIONS


@pytest.mark.parametrize("name", AUGMENTATIONS)
def test_a_seed_repeats_a_sequence_of_different_results(name):
    batch = np.stack([PICTURE] * 8)
    first, again, other = (Augmentation(name, seed) for seed in (3, 3, 4))
    results = [first(batch), first(batch)]
    assert np.array_equal(results, [again(batch), again(batch)])
    assert not np.array_equal(*results)
    assert not np.array_equal(results[0], other(batch))


def test_a_large_batch_keeps_its_order_and_draws_afresh_for_each_picture():
    levels = np.arange(40, 240, 2, dtype=np.uint8)
    batch = np.broadcast_to(levels[:, None, None, None], (100, 64, 64, 3))
    assert np.array_equal(augment(batch, "basic", 0), batch)
    brightened = augment(np.full(batch.shape, 0.5), AugmentationRanges(brightness=(0.5, 1.5)), 0)
    assert len(np.unique(brightened[:, 0, 0, 0])) == 100


def test_a_seeded_transform_leaves_torchs_generator_alone_and_an_unseeded_one_follows_it():
    torch.manual_seed(5)
    expected = augment(TENSOR, "bc")
    torch.manual_seed(5)
    augment(TENSOR, "bc", seed=1)
    assert torch.equal(augment(TENSOR, "bc"), expected)


def test_arrays_tensors_and_images_give_the_same_pixels():
    array = stainqc.augment(PICTURE, "hed-strong", seed=2)
    assert np.array_equal(augment(TENSOR, "HED_strong", 2).permute(1, 2, 0), array)
    assert np.array_equal(augment(Image.fromarray(PICTURE), "hed-strong", 2), array)
    assert 255 * augment(PICTURE / 255, "hed-strong", 2) == pytest.approx(array, abs=0.51)
    with torch.autocast("cpu"):
        assert np.array_equal(augment(PICTURE, "hed-strong", 2), array)


@pytest.mark.parametrize("seed", [None, 7])
@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
def test_loader_workers_and_epochs_differ_and_the_whole_run_repeats(seed):
    def two_epochs():
        transform = pickle.loads(pickle.dumps(Augmentation("hsv-light", seed)))
        generator = torch.Generator().manual_seed(0)
        loader = DataLoader(Copies(transform), num_workers=2, generator=generator)
        return [batch.numpy().tobytes() for _ in range(2) for batch in loader]

    seen = two_epochs()
    assert len(set(seen)) == 8
    assert two_epochs() == seen


@given(
    name=st.sampled_from(list(AUGMENTATIONS)),
    shape=st.tuples(st.integers(0, 3), st.just(3), st.integers(1, 9), st.integers(1, 9)),
    level=st.sampled_from([0.0, 0.4, 1.0]),
    dtype=st.sampled_from([torch.float16, torch.float32, torch.float64]),
)
def test_any_batch_keeps_its_form_and_is_not_changed_in_place(name, shape, level, dtype):
    batch = torch.full(shape, level, dtype=dtype)
    result = augment(batch, name, 0)
    assert (result.shape, result.dtype) == (shape, dtype)
    assert ((result >= 0) & (result <= 1)).all()
    assert (batch == level).all()


@pytest.mark.parametrize(
    ("pictures", "name", "message"),
    [
        (PICTURE, "hed-lite", "Did you mean hed-light"),
        (PICTURE[..., 0], "bc", "H × W × 3, not 16 × 16"),
        (torch.from_numpy(PICTURE), "bc", "3 × H × W, not 16 × 16 × 3"),
        (PICTURE.astype(float), "bc", "must lie in 0..1, not 0..255"),
        (PICTURE.astype(np.int32), "bc", "8-bit or floating point"),
        (PICTURE.tolist(), "bc", "not list"),
    ],
)
def test_wrong_input_is_named(pictures, name, message):
    with pytest.raises(stainqc.UsageError, match=message):
        augment(pictures, name)


@pytest.mark.parametrize("wrong", [{"scale": (0, 1)}, {"contrast": (1.5, 0.5)}, {"value": 2}])
def test_impossible_ranges_are_refused(wrong):
    with pytest.raises(stainqc.UsageError, match=next(iter(wrong))):
        AugmentationRanges(**wrong)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
@pytest.mark.parametrize("name", AUGMENTATIONS)
def test_a_gpu_repeats_its_seed_and_matches_the_cpus_statistics(name):
    batch = TENSOR.expand(4000, -1, -1, -1) / 255
    on_gpu = augment(batch.cuda(), name, 0)
    assert on_gpu.is_cuda
    assert torch.equal(on_gpu, augment(batch.cuda(), name, 0))
    for figure in (torch.mean, torch.std):
        expected = figure(augment(batch, name, 0), (0, 2, 3))
        assert torch.allclose(figure(on_gpu, (0, 2, 3)).cpu(), expected, atol=0.01)
