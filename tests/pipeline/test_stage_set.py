"""Stages that spoil tissue, that are turned off, and that take another's place."""

import json

import pytest

import stainqc
from stainqc import Box, Settings, StainQCError
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.stored import load_mask
from stainqc.store.database import Database
from stainqc.store.figures import figures
from stainqc.store.folder import ResultsFolder
from stainqc.store.selection import Selection
from stainqc.testing import Blur, make_slide
from stainqc.web.cohort import cohort_of
from stainqc.web.filters import Measured
from stainqc.web.site import Site

LEFT_HALF = """
import numpy as np

class Half(Stage):
    name, needs, gives = "half", {needs}, ({mask!r},)
    mask_info = {{{mask!r}: MaskInfo("The left", "#102030", spoils={spoils})}}

    def measure(self, scan):
        left = np.zeros((48, 64), bool)
        left[:, :{columns}] = True
        return Findings(masks={{{mask!r}: scan.mask(left)}})
"""
LEFT, RIGHT = Box(0, 0, 1000, 1536), Box(1048, 0, 1000, 1536)


def half(mask="left", needs=(), spoils=False, columns=32):
    return LEFT_HALF.format(mask=mask, needs=needs, spoils=spoils, columns=columns)


def usable_of(out, report):
    return load_mask(out / "slides" / report.slide.folder, report, "usable")


@pytest.mark.parametrize("needs", [("tissue",), ("usable",)])
def test_a_mask_that_spoils_leaves_usable_and_has_its_colour(slide, out, plugins, needs):
    folder = plugins(half=half(needs=needs, spoils=True))
    report = stainqc.run(slide, out, plugins=folder, render=False)
    usable = usable_of(out, report)
    assert usable.touches(RIGHT) and not usable.touches(LEFT)
    if "usable" not in needs:
        assert report.measurements["artefacts.usable_mm2"] == pytest.approx(usable.area_mm2)
    features = json.loads((out / "slides/a.tiff/annotations.geojson").read_text())["features"]
    assert {"name": "left", "color": [16, 32, 48]} in [
        feature["properties"]["classification"] for feature in features
    ]


def test_a_mask_that_is_not_said_to_spoil_does_not(slide, plugins):
    with stainqc.examine(slide, plugins=plugins(half=half()), stages=["half", "artefacts"]) as scan:
        assert scan.masks["usable"].touches(LEFT)


def test_a_check_that_is_off_holds_no_slide_and_is_in_the_report(tmp_path, out):
    blurred = make_slide(tmp_path / "a.tiff", width=1024, height=768, blur=[Blur(0, 0, 1, 1)])
    assert stainqc.run(blurred, out, render=False).verdict == "rescan"
    report = stainqc.run(blurred, out, render=False, stage={"focus": {"enabled": False}})
    assert report.verdict == "pass"
    assert "Not checked for focus: it is turned off in the settings." in report.reasons
    assert report.stages["focus"].turned_off and "blur" not in report.masks


def test_the_rest_works_without_ink_and_artefacts(slide, out):
    report = stainqc.run(
        slide, out, stage={name: {"enabled": False} for name in ("ink", "artefacts")}
    )
    assert (report.verdict, report.corrected.state) == ("pass", "written")
    assert sorted(report.masks) == ["blur", "tissue", "usable"]
    assert usable_of(out, report).area_mm2 == pytest.approx(report.measurements["tissue.area_mm2"])


@pytest.mark.parametrize("columns", [32, 0])
def test_a_lab_finds_tissue_its_own_way(slide, out, plugins, columns):
    folder = plugins(half=half("tissue", columns=columns))
    stage = {"tissue": {"replaced_by": "half"}}
    report = stainqc.run(slide, out, plugins=folder, stage=stage, render=False)
    assert report.stages["tissue"].replaced_by == "half"
    assert report.stages["focus"].outcome == "ok"
    usable = usable_of(out, report)
    assert not usable.touches(RIGHT) and usable.touches(LEFT) == bool(columns)
    assert ("No tissue was found" in " ".join(report.reasons)) == (not columns)


OWN_STAIN = """
class OwnStain(Stage):
    name = "own_stain"

    def measure(self, scan):
        dyes = {"haematoxylin": 0.5, "eosin": 0.25}
        return Findings({"is_he": 1, "hue": 300, "saturation": 0.3, **dyes})
"""


def test_a_stage_in_the_place_of_stain_has_its_measurements_followed(slide, out, plugins):
    stage = {"stain": {"replaced_by": "own_stain"}}
    settings = Settings(plugins=plugins(own_stain=OWN_STAIN), stage=stage)
    stainqc.run(slide, out, plugins=settings.plugins, stage=stage, stages=["stain"], render=False)
    with Database(out, settings) as database, database.reading() as session:
        assert figures(session, Selection()).total.whole.stain["eosin"] == 0.25
        site = Site(ResultsFolder(out), database, settings, None, None)
        (source,) = cohort_of(site, session, Measured()).stain
    assert [point.haematoxylin for point in source.slides] == [0.5]


@pytest.mark.parametrize(
    ("mask", "stage", "cause"),
    [
        ("tissue", {"focus": {"replaced_by": "half"}}, "tissue stage already gives the mask"),
        ("left", {"tissue": {"enabled": False}}, "Put another stage in its place"),
        ("left", {"stain": {"enabled": False}}, "Turn normalize off too"),
        ("ink", {"ink": {"replaced_by": "half"}}, "restore stage needs opaque"),
        ("left", {"ink": {"replaced_by": "halve"}}, "Did you mean half"),
        ("left", {"ink": {"replaced_by": "ink"}}, "ink stage is off"),
        ("left", {"ink": {"enable": False}}, "Did you mean stage.ink.enabled"),
        ("left", {"classify": {"enabled": True}}, "until .* is set up"),
    ],
)
def test_a_stage_set_that_cannot_work_is_refused_at_the_start(plugins, mask, stage, cause):
    with pytest.raises(StainQCError, match=cause):
        Plan.of(Settings(plugins=plugins(half=half(mask)), stage=stage))


def test_a_stage_that_gives_a_taken_mask_counts_as_not_loaded(plugins):
    plan = Plan.of(Settings(plugins=plugins(half=half("tissue"))))
    assert 'replaced_by = "half" under [stage.tissue]' in plan.load_errors["half"]
    assert plan.stages[0].name == "tissue" and "half" not in plan.names


def test_a_plugin_keeps_its_own_setting_called_enabled(plugins):
    source = half() + "\n    class Settings(StageSettings):\n        enabled: bool = True\n"
    plan = Plan.of(Settings(plugins=plugins(half=source), stage={"half": {"enabled": False}}))
    assert [one.settings.enabled for one in plan.stages if one.name == "half"] == [False]
