import numpy as np
import pytest

import stainqc
from stainqc import Box, Settings, UsageError
from stainqc.pipeline.judge import judge_slide
from stainqc.pipeline.render import render_slide
from stainqc.testing import Section, Stroke, make_slide
from stainqc.testing.scene import DAB

SIZE = {"width": 1024, "height": 768}
PLUGIN = """
from stainqc import hookimpl
from stainqc.colour import Normalizer

class Shift(Normalizer):
    name = "shift"

    def mapping(self, sample, target):
        return lambda colours: colours - 20

@hookimpl
def stainqc_normalizers():
    return [Shift]
"""


@pytest.fixture(scope="module")
def pale(tmp_path_factory):
    path = tmp_path_factory.mktemp("normalize") / "pale.tiff"
    return make_slide(path, tissue=[Section(strength=0.5)], **SIZE)


def examine(slide, **settings):
    return stainqc.examine(slide, stages=["normalize"], stage={"normalize": settings})


def whole(scan):
    return scan.read(scan.slide.box, corrected=True)


def run(slide, folder, **options):
    settings = Settings(stages=("normalize",), stage={"normalize": options})
    judge_slide(slide.path, folder, settings)
    return render_slide(slide.path, folder, folder, settings)


@pytest.mark.parametrize("options", [{}, {"method": "network", "full": True}])
def test_the_corrected_slide_is_rebuilt_from_a_small_stored_fit(options, tmp_path, difference):
    slide = make_slide(tmp_path / "a.tiff", width=512, height=384, tissue=[Section(strength=0.5)])
    report = run(slide, tmp_path, **options)
    assert report.measurements["normalize.applied"] == 1
    assert (tmp_path / "fitted/normalize.npz").stat().st_size < 150_000
    with examine(slide, **options) as scan, stainqc.open_slide(tmp_path / "corrected.tiff") as copy:
        written = copy.read(copy.box)
        assert difference(written, whole(scan)) < difference(written, scan.read(copy.box)) / 3


def test_identity_writes_no_copy(pale, tmp_path):
    assert run(pale, tmp_path, method="identity").corrected.state == "unchanged"


def test_another_stain_is_left_alone_with_the_reason(tmp_path):
    slide = make_slide(tmp_path / "ihc.tiff", tissue=[Section(counterstain=DAB)], **SIZE)
    report = run(slide, tmp_path)
    assert report.corrected.state == "unchanged"
    assert report.measurements["normalize.applied"] == 0
    assert "not H&E" in report.stages["normalize"].parameters["declined"]


def test_a_blank_slide_is_declined(tmp_path):
    with examine(make_slide(tmp_path / "blank.tiff", tissue=[], **SIZE)) as scan:
        assert "too little" in scan.findings["normalize"].parameters["declined"]
        assert not scan.corrections


def test_glass_and_pen_take_no_part_in_the_fit(tmp_path, difference):
    scene = {"width": 2048, "height": 1536, "mpp": 2, "tissue": [Section(width=0.5, height=0.5)]}
    pen = Stroke(((0.1, 0.35), (0.9, 0.38)), "black", width_um=400)
    clean = make_slide(tmp_path / "clean.tiff", **scene)
    inked = make_slide(tmp_path / "inked.tiff", ink=[pen], **scene)
    tissue, glass = Box(900, 850, 256, 200), Box(0, 1200, 256, 256)
    with examine(clean, method="reinhard") as plain, examine(inked, method="reinhard") as marked:
        assert difference(*(scan.read(tissue, corrected=True) for scan in (plain, marked))) < 2
        scanned = marked.read(glass).mean((0, 1))
        assert marked.read(glass, corrected=True).mean((0, 1)) == pytest.approx(scanned, abs=0.2)


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [({}, 0), ({"method": "network", "full": True}, 1), ({"method": "style", "full": True}, 1)],
)
def test_tiles_of_any_size_give_the_same_pixels(pale, options, tolerance):
    box = Box(300, 290, 201, 150)
    with examine(pale, **options) as scan:
        expected = scan.read(box, corrected=True)
        tiled = np.zeros_like(expected)
        for tile in (tile & box for tile in box.tiles(125, 190)):
            tiled[tile.within(box)] = scan.read(tile, corrected=True)
        assert np.abs(expected.astype(int) - scan.read(box)).mean() > 10
    assert np.abs(tiled.astype(int) - expected).max() <= tolerance


def test_a_plugins_method_is_chosen_by_the_same_setting_and_guarded(pale, tmp_path):
    (tmp_path / "shift.py").write_text(PLUGIN)
    options = {"stages": ["normalize"], "stage": {"normalize": {"method": "shift"}}}
    with stainqc.examine(pale, plugins=tmp_path, **options) as scan:
        change = whole(scan).astype(int) - scan.read(scan.slide.box)
    assert np.median(change[350:420, 480:550]) == pytest.approx(-20, abs=1)
    assert abs(change[:50, :50].mean()) < 1
    with (
        pytest.raises(UsageError, match="no normalization method called shift"),
        examine(pale, method="shift"),
    ):
        pass


def test_the_copy_keeps_the_magnification_and_the_scale(real_data, tmp_path):
    original = stainqc.run(real_data / "slides/cmu-1-small-region.svs", tmp_path).slide
    with stainqc.open_slide(next(tmp_path.rglob("corrected.tiff"))) as copy:
        assert copy.source.facts.magnification == original.magnification == 20
        assert copy.mpp == pytest.approx(original.mpp)


def test_a_well_stained_real_slide_keeps_its_contrast_and_its_red_cells(real_data):
    with examine(real_data / "atlas/BS17_HE.svs") as scan:
        colours, (correction,) = (
            stainqc.sample_tissue(scan, without="ink").colours[None],
            scan.corrections,
        )
    after = correction.apply(colours.copy(), Box(0, 0, colours.shape[1], 1))
    assert after.mean(2).std() > 0.9 * colours.mean(2).std()
    red, green, blue = correction.apply(np.uint8([[[229, 117, 144]]]), Box(0, 0, 1, 1))[
        0, 0
    ].tolist()
    assert red > blue + 50 > green + 50


def test_margin_dye_stays_on_a_real_slide(real_data):
    with examine(real_data / "slides/cmu-1-small-region.svs") as scan:
        margin = Box(1300, 800, 800, 900)
        before, after = (scan.read(margin, corrected=c).astype(int) for c in (False, True))
    dye = before[..., 1] > before[..., 0] + 40
    assert dye.sum() > 2000
    assert (after[dye, 1] > after[dye, 0] + 30).mean() > 0.9
    assert np.abs(after - before).mean() > 5
