import numpy as np
import pytest
from PIL import Image
from skimage.color import rgb2gray, rgb2hed, rgb2yuv
from skimage.feature import graycomatrix, graycoprops
from skimage.filters import sobel

from stainqc_plugins.inspection.artefacts.appearance import template_histograms


def test_statistics_agree_with_scikit_image(section, check):
    findings, _ = check(section, mpp=16)
    found, usable = findings.measurements, findings.masks["usable"].resized(section.shape).pixels
    grey = rgb2gray(section)
    expected = {
        "brightness": grey[usable].mean(),
        "brightness_std": grey[usable].std(),
        "green": section[usable][:, 1].mean() / 255,
        "glass_blue": 245 / 255,
        "yuv_v": rgb2yuv(section)[usable][:, 2].mean(),
        "haematoxylin_od": 6 * rgb2hed(section)[usable][:, 0].mean(),
        "tenengrad_per_mm": np.sqrt(np.mean(sobel(grey)[usable] ** 2) / 2) / 0.016,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.03)


def test_texture_agrees_with_scikit_image(section, check):
    found = check(section[200:440, 250:550])[0].measurements
    levels = np.digitize(rgb2gray(section[200:440, 250:550]), np.linspace(0, 1, 8), right=True)
    matrices = [
        graycomatrix(levels[y : y + 26, x : x + 26], [4], [0], 8, symmetric=True, normed=True)
        for y in range(0, 214, 20)
        for x in range(0, 274, 20)
    ]
    for name in ("contrast", "dissimilarity", "homogeneity", "ASM", "energy", "correlation"):
        expected = np.mean([graycoprops(matrix, name) for matrix in matrices])
        assert found[f"texture_{name.lower()}"] == pytest.approx(expected, rel=0.06, abs=0.02)


def test_holes_and_pieces_are_counted_in_physical_units(section, check):
    pixels = section.copy()
    y, x = np.ogrid[: len(pixels), : pixels.shape[1]]
    pixels[(np.hypot(x - 300, y - 300) < 16) | (abs(x - 480 + y / 9) < 15)] = (244, 243, 245)
    found = check(pixels)[0].measurements
    assert found["usable_pieces"] == 2
    assert found["hole_max_mm2"] == pytest.approx(np.pi * (0.16 - 0.04) ** 2, rel=0.3)


def test_a_slide_is_nearest_to_a_template_cut_from_it(section, check, tmp_path):
    own, darker = tmp_path / "own.png", tmp_path / "darker.png"
    Image.fromarray(section[200:440, 250:550]).save(own)
    Image.fromarray(section[200:440, 250:550] // 2).save(darker)
    found = check(section, mpp=16, templates=[own, darker])[0].measurements
    assert found["own_histogram_distance"] < 0.02 < 0.5 < found["darker_histogram_distance"]


def test_the_shipped_histograms_are_those_of_histoqcs_templates(real_data):
    made = template_histograms(tuple(sorted(real_data.glob("clean/assorted/template?.png"))))
    for name, shipped in template_histograms(()).items():
        np.testing.assert_allclose(shipped, made[name], atol=1e-5)
