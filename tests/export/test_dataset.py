import shutil

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, Subset

from stainqc import Box, UsageError, open_slide
from stainqc.learn import TileDataset
from stainqc.testing import make_slide
from support import stainqc


def test_items_are_the_listed_tiles_with_the_slides_pixels(results):
    with pytest.warns(UserWarning, match="field.png is unknown"):
        tiles = TileDataset(results, 64, 2)
    listed = stainqc("tiles", "--out", results, "--size", 64, "--mpp", 2, status=1).stdout
    corners = [line.split(",")[:2] for line in listed.splitlines()[1:]]
    assert [[str(tile["x"]), str(tile["y"])] for tile in tiles] == corners
    assert [tile["slide"] for tile in tiles] == tiles.slide_of_tile.tolist()
    for tile, side in (tiles[0], 256), (tiles[-1], 128):
        with open_slide(tiles.reports[tile["slide"]].slide.path) as slide:
            pixels = slide.read(Box(tile["x"], tile["y"], side, side), side / 64)
        assert np.array_equal(tile["image"].permute(1, 2, 0), pixels)


@pytest.fixture(scope="module")
def without_copies(results, tmp_path_factory):
    copy = tmp_path_factory.mktemp("bare") / "out"
    return shutil.copytree(results, copy, ignore=shutil.ignore_patterns("corrected.tiff"))


def test_corrected_tiles_have_lost_their_ink_with_or_without_the_copy(results, without_copies):
    inked = {"size": 128, "slides": "a.tiff", "mask": "ink"}
    middle = len(original := TileDataset(results, **inked)) // 2
    read, made = (
        TileDataset(folder, corrected=True, **inked)[middle]["image"].float()
        for folder in (results, without_copies)
    )
    assert original[middle]["image"][0].float().mean() < 90 and made[0].mean() > 150
    assert (read - made).abs().mean() < 5


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_give_what_the_parent_does_after_it_has_read(without_copies, start):
    whole = TileDataset(without_copies, 128, 1, verdict=["pass", "rescan"], corrected=True)
    tiles = Subset(whole, [0, -1, 1, -2])
    expected = torch.stack([tile["image"] for tile in tiles])
    loader = DataLoader(tiles, 2, num_workers=1, multiprocessing_context=start, timeout=200)
    assert torch.equal(torch.cat([batch["image"] for batch in loader]), expected)


def test_an_augmentation_draws_afresh_and_a_function_is_applied(results):
    plain, augmented, halved = (
        TileDataset(results, slides=["a.tiff"], transform=transform)
        for transform in (None, "hed-light", lambda image: image / 2)
    )
    assert augmented[0]["image"].shape == (3, 256, 256)
    assert not torch.equal(augmented[0]["image"], augmented[0]["image"])
    assert torch.equal(halved[0]["image"], plain[0]["image"] / 2)


def test_a_replaced_slide_is_never_cut_by_the_old_mask(tmp_path, out):
    make_slide(tmp_path / "a.tiff", width=768, height=512)
    stainqc("run", tmp_path / "a.tiff", "--out", out, "--stages", "tissue")
    tiles = TileDataset(out, 64, mask="tissue")
    make_slide(tmp_path / "a.tiff", width=768, height=512, seed=5)
    with pytest.raises(UsageError, match="has changed"):
        tiles[0]
    with pytest.raises(UsageError, match="not the file that was judged"):
        TileDataset(out, 64, mask="tissue")
