"""Inputs on which other normalizers crash, or make things worse."""

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stainqc
from stainqc.colour import Sample, optical_density
from stainqc.testing.scene import DAB, EOSIN, HAEMATOXYLIN

CLASSICAL = ["reinhard", "macenko", "bejnordi"]
FITTED = [*CLASSICAL, "style", "network"]
CLOSE_DYES = ((0.45, 0.8, 0.36), (0.38, 0.84, 0.38))
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def jpeg(pixels):
    return imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(pixels, level=80))


def degrees(first, second):
    return np.degrees(np.arccos(min(np.dot(first, second) / np.linalg.norm(second), 1)))


@pytest.mark.parametrize("method", FITTED)
@pytest.mark.parametrize("count", [0, 1, 10])
def test_a_nearly_empty_tile_takes_its_slides_fit_but_gives_none(method, count, stained):
    tile = np.full((128, 128, 3), 244, np.uint8)
    tile[0, :count] = (150, 90, 170)
    assert (stainqc.fit_normalization(stained(), method)(tile)[1:] == 244).all()
    with pytest.warns(UserWarning, match="too little stained tissue"):
        assert np.array_equal(stainqc.normalize(tile, method), tile)


@pytest.mark.parametrize("method", FITTED)
@pytest.mark.parametrize(
    ("dyes", "saved", "cause"),
    [
        ((EOSIN, EOSIN), jpeg, "only one dye"),
        ((HAEMATOXYLIN, HAEMATOXYLIN), jpeg, "not H&E"),
        (CLOSE_DYES, np.asarray, "only one dye"),
    ],
    ids=["eosin", "haematoxylin", "five degrees apart"],
)
def test_one_dye_is_declined_with_the_reason(method, saved, dyes, cause, stained):
    scan = saved(stained(dyes=dyes))
    fit = stainqc.fit_normalization(scan, method, mpp=1)
    assert cause in fit.declined
    assert np.array_equal(fit(scan), scan)


@pytest.mark.parametrize("method", CLASSICAL)
def test_close_dyes_that_jpeg_has_spread_keep_their_nuclei(method, stained, nuclei):
    result = stainqc.fit_normalization(scan := jpeg(stained(dyes=CLOSE_DYES)), method, mpp=1)(scan)
    inside, outside = (result[:, 32:][where[:, 32:]].mean(0) for where in (nuclei, ~nuclei))
    assert inside[2] > inside[0]
    assert (inside < outside - 30).all()


def test_a_flat_colour_is_declined():
    flat = np.full((128, 128, 3), (220, 140, 190), np.uint8)
    assert stainqc.fit_normalization(flat, "macenko").declined == "the tissue is one flat colour"


def test_three_dye_immunostain_is_left_alone(stained):
    scan = stained(second=0.1)
    scan[:90] = stained(dyes=(HAEMATOXYLIN, DAB))[:90]
    scan[90:170] = stained(dyes=(HAEMATOXYLIN, (0.21, 0.85, 0.48)))[90:170]
    with pytest.warns(UserWarning, match="not H&E"):
        assert np.array_equal(stainqc.normalize(scan), scan)


@pytest.mark.parametrize("method", FITTED)
def test_faint_haematoxylin_under_jpeg_noise_is_declined_or_capped(method, stained):
    scan = jpeg(stained(0.05, 1))
    before, after = (
        optical_density(pixels, 244).clip(0).mean(2)
        for pixels in (scan, stainqc.fit_normalization(scan, method, mpp=1)(scan))
    )
    assert (after <= 5 * before + 0.01).all()


@pytest.mark.parametrize("method", FITTED)
def test_gain_stops_at_its_cap(method, stained):
    scan = stained(0.2, 0.2)
    result = stainqc.normalize(scan, method, max_gain=2)
    before, after = (optical_density(pixels, 244).clip(0).mean(2) for pixels in (scan, result))
    assert (after <= 2 * before + 0.01).all()
    assert after.mean() > 1.4 * before.mean()


@pytest.mark.parametrize("ratio", [0.4, 1, 3])
@pytest.mark.parametrize("noise", [0, 3])
def test_the_dyes_are_never_swapped(ratio, noise, stained, nuclei):
    scan = stained(ratio**0.5, ratio**-0.5, noise=noise)
    dyes = Sample.of_images(scan).dyes
    assert degrees(dyes.haematoxylin, HAEMATOXYLIN) < degrees(dyes.eosin, HAEMATOXYLIN)
    assert degrees(dyes.eosin, EOSIN) < degrees(dyes.haematoxylin, EOSIN)
    assert min(dyes.matrix.ravel()) >= 0
    for method in CLASSICAL:
        red, green, blue = stainqc.normalize(scan, method, mpp=1)[:, 32:][nuclei[:, 32:]].mean(0)
        assert blue > red > green - 5


def test_pure_dyes_are_recovered():
    amounts = np.random.default_rng(0).uniform(-0.3, 1.2, (128, 128, 2)).clip(0)
    scan = np.rint(246 * np.exp(-amounts @ np.array([HAEMATOXYLIN, EOSIN]))).astype(np.uint8)
    scan[:20] = 246
    dyes = Sample.of_images(scan).dyes
    assert degrees(dyes.haematoxylin, HAEMATOXYLIN) < 1
    assert degrees(dyes.eosin, EOSIN) < 1


def test_detected_nuclei_are_nuclei(stained, nuclei):
    scan = stained(noise=0)
    sample = Sample.of_images(scan, mpp=1)
    assert sample.colours[sample.nuclear].mean(0) == pytest.approx(
        scan[:, 32:][nuclei[:, 32:]].mean(0), abs=8
    )


@pytest.mark.parametrize("method", CLASSICAL)
def test_glass_stays_bright_and_neutral_under_a_dark_template_with_none(method, stained):
    dark = stained(2, 2.5)[:, 32:]
    glass = stainqc.normalize(stained(glass=(240, 236, 231)), method, dark)[:, :30]
    assert glass.mean((0, 1)) == pytest.approx([243] * 3, abs=1.5)
    assert glass.std((0, 1)).max() < 1.5


@given(
    st.sampled_from(CLASSICAL),
    st.tuples(st.integers(0, 70), st.integers(0, 70)),
    st.tuples(*[st.integers(0, 255)] * 3),
    st.integers(0, 90),
)
def test_any_picture_gives_a_result_or_a_reason(method, shape, colour, noise):
    scan = np.random.default_rng(0).normal(colour, noise, (*shape, 3)).clip(0, 255).astype(np.uint8)
    fit = stainqc.fit_normalization(scan, method)
    assert (fit.table is None) == bool(fit.declined)
    assert fit(scan).shape == scan.shape


@pytest.mark.parametrize("side", [512, 1408])
@pytest.mark.parametrize("method", ["bejnordi", "style", "network"])
def test_a_scrap_on_much_glass_is_fitted_as_it_is_alone(method, side, stained, difference):
    scrap = stained(0.7, 1.2)[:128, :128]
    glass = np.random.default_rng(0).normal(244, 0.7, (side, side, 3)).round().astype(np.uint8)
    glass[256:384, 256:384] = scrap
    among_glass = stainqc.fit_normalization(glass, method)(scrap)
    assert difference(among_glass, stainqc.normalize(scrap, method)) < 2
