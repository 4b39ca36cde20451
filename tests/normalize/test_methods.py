import cv2
import numpy as np
import pytest
from PIL import Image

import stainqc
from stainqc import UsageError
from stainqc.colour import Template

CLASSICAL = ["reinhard", "macenko", "bejnordi"]
NETWORKS = ["style", "network"]
OTHER_DYES = ((0.55, 0.8, 0.33), (0.08, 0.9, 0.25))
TISSUE = np.s_[:, 32:]


def grey(pixels):
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(float)


def test_seven_methods_are_registered():
    assert set(stainqc.normalizers()) == {"identity", "grayscale", *CLASSICAL, *NETWORKS}


def test_identity_and_grayscale_apply_to_any_colours():
    pixels = np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)
    assert np.array_equal(stainqc.normalize(pixels, "identity"), pixels)
    result = stainqc.normalize(pixels, "grayscale")
    assert (np.ptp(result, axis=2) == 0).all()
    assert np.abs(result[..., 0] - grey(pixels)).max() <= 1


@pytest.mark.parametrize("method", CLASSICAL + NETWORKS)
def test_a_pale_and_a_dark_scan_come_to_look_alike(method, stained, difference):
    scans = stained(0.4, 0.35, glass=(250, 249, 250)), stained(1.3, 1.2, OTHER_DYES)
    results = [stainqc.normalize(scan, method, mpp=1) for scan in scans]
    assert difference(*results) < difference(*scans) / 4
    for scan, result in zip(scans, results, strict=True):
        assert np.corrcoef(grey(scan).ravel(), grey(result).ravel())[0, 1] > 0.93


def test_faint_tissue_that_a_pale_scan_loses_does_not_set_the_tone(stained):
    results = []
    for strength in (0.3, 1):
        scan = np.vstack([stained(strength, strength), stained(0.12 * strength, 0.12 * strength)])
        results.append(grey(stainqc.normalize(scan, mpp=1, is_he=True))[:256, 32:].mean())
    assert results[0] == pytest.approx(results[1], abs=6)


@pytest.mark.parametrize("method", CLASSICAL)
def test_the_result_has_the_templates_colour_and_contrast(method, stained):
    template = stained(1.2, 1.3, OTHER_DYES)
    result = stainqc.normalize(stained(0.5, 0.5), method, template)
    assert result[TISSUE].mean((0, 1)) == pytest.approx(template[TISSUE].mean((0, 1)), abs=5)
    assert grey(result)[TISSUE].std() == pytest.approx(grey(template)[TISSUE].std(), rel=0.2)


@pytest.mark.parametrize("method", CLASSICAL + NETWORKS)
@pytest.mark.parametrize("strength", [0.5, 1.6])
def test_dye_pigment_and_blood_stay_recognisable(method, strength, stained):
    fit = stainqc.fit_normalization(stained(strength, strength), method, mpp=1)
    others = [(40, 150, 120), (30, 90, 190), (140, 100, 60), (205, 55, 50), (0, 0, 0)]
    green, blue, brown, blood, black = fit(np.array([others], np.uint8))[0].astype(int)
    assert green[1] > green[0] + 50
    assert blue[2] > blue[0] + 80
    assert brown[0] > brown[1] > brown[2]
    assert blood[0] > blood[2] + 60
    assert black.tolist() == [0, 0, 0]


@pytest.mark.parametrize("method", CLASSICAL + NETWORKS)
def test_blood_stays_red_where_the_eosin_is_made_bluer(method, stained):
    scan = stained(dyes=((0.6, 0.75, 0.35), (0.1, 0.85, 0.38)))
    blood = np.array([[(200, 70, 95)]], np.uint8)
    red, _, blue = stainqc.fit_normalization(scan, method, mpp=1)(blood)[0, 0].tolist()
    assert red > 1.5 * blue


@pytest.mark.parametrize("method", CLASSICAL + NETWORKS)
@pytest.mark.parametrize("tissue_rows", [96, 8])
def test_a_slide_that_is_mostly_blood_stays_red(method, tissue_rows, stained):
    scan = stained(1.5)
    cells = np.random.default_rng(0).uniform(0.8, 1.2, (64, 56, 3)).repeat(4, 0).repeat(4, 1)
    scan[tissue_rows:, 32:] = 244 * 10 ** (-cells[tissue_rows:] * (0.1, 0.5, 0.36))
    fit = stainqc.fit_normalization(scan, method, mpp=1, is_he=True)
    assert not fit.declined
    red, _, blue = fit(scan)[tissue_rows:, 32:].mean((0, 1))
    assert red > 1.5 * blue


def test_plentiful_brown_pigment_is_not_taken_for_a_dye(stained):
    scan = stained()
    scan[:12, 32:] = (160, 105, 105)
    brown = stainqc.normalize(scan, mpp=1, is_he=True)[5, 99].astype(int)
    assert abs(brown[2] - brown[1]) < 8


@pytest.mark.parametrize("method", NETWORKS)
def test_a_table_is_close_to_its_network_in_full(method, stained, difference):
    scan = stained(0.5, 0.6, OTHER_DYES)
    table, full = (stainqc.normalize(scan, method, full=full) for full in (False, True))
    assert 0 < difference(table, full) < difference(scan, full) / 2
    assert np.abs(full[:, :24].mean((0, 1)) - 244).max() < 1.5


def test_a_batch_shares_one_fit_and_black_padding_takes_no_part(stained):
    scan = stained(0.6, 0.6)
    batch = np.stack([scan[:128], scan[128:], np.zeros_like(scan[:128])])
    result = stainqc.normalize(batch, "reinhard")
    assert not result[2].any()
    whole = stainqc.normalize(scan, "reinhard")
    assert np.abs(np.vstack(result[:2]).astype(int) - whole).max() <= 2


def test_a_mask_chooses_the_pixels_to_fit_on(stained, difference):
    pale = stained(0.5, 0.5)
    both = np.vstack([pale, stained(1.6, 1.6)])
    upper = np.arange(512)[:, None].repeat(256, 1) < 256
    assert difference(stainqc.normalize(both, mask=upper)[:256], stainqc.normalize(pale)) < 1
    assert difference(stainqc.normalize(both)[:256], stainqc.normalize(pale)) > 5


def test_a_large_image_that_is_mostly_glass_is_fitted_on_its_tissue(stained, difference):
    scan = stained(0.5, 0.5)
    canvas = np.full((2560, 2560, 3), 244, np.uint8)
    canvas[1280:1536, 1280:1536] = scan
    assert difference(stainqc.fit_normalization(canvas)(scan), stainqc.normalize(scan)) < 1


def test_a_pil_image_gives_the_same_as_its_array(stained):
    assert np.array_equal(
        stainqc.normalize(Image.fromarray(stained())), stainqc.normalize(stained())
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "macenco"}, "Did you mean macenko"),
        ({"full": True}, "for networks"),
        ({"method": "style", "template": Template.SHIPPED}, "not from a template"),
        ({"method": "style", "model": "absent.onnx"}, "No such file"),
        ({"method": "style", "model": __file__}, "test_methods.py"),
        ({"template": "absent.npz"}, "cannot be read"),
        ({"template": __file__}, "is not a template"),
        ({"template": np.full((64, 64, 3), 240, np.uint8)}, "too little stained tissue"),
        ({"mask": np.ones((3, 3), bool)}, "height and width"),
        ({"mpp": 0}, "positive"),
        ({"max_gain": 0.5}, "at least 1"),
    ],
)
def test_a_wrong_option_is_named(options, message, stained):
    with pytest.raises(UsageError, match=message):
        stainqc.normalize(stained(), **options)


def test_one_networks_model_is_refused_by_the_other(stained):
    with pytest.raises(UsageError, match="cannot take the place of style"):
        stainqc.normalize(stained(), "style", model=stainqc.normalizers()["network"].shipped_model)


@pytest.mark.parametrize("shape", [(8, 8), (3, 8, 8), (8, 8, 4)])
def test_other_layouts_are_refused(shape):
    with pytest.raises(UsageError, match="uint8 RGB"):
        stainqc.normalize(np.zeros(shape, np.uint8))
