import textwrap
from pathlib import Path

import pytest

import stainqc
from stainqc import PluginError, UsageError
from stainqc.pipeline.plan import Plan
from stainqc.testing import make_slide
from support import stainqc as command

GUIDE = (Path(__file__).parents[2] / "docs/plugins.md").read_text("utf-8")
SMALLEST = GUIDE.partition("```python\n")[2].partition("```")[0]


def stage(body, name="own"):
    return f"class Own(Stage):\n    name = {name!r}\n" + textwrap.indent(
        textwrap.dedent(body), "    "
    )


def test_a_clean_slide_passes_and_a_plugin_can_hold_it(slide, out, plugins):
    folder = plugins(minimum=SMALLEST)
    report = stainqc.run(slide, out, plugins=folder, render=False)
    assert report.verdict == "pass", report.reasons
    assert report.measurements["minimum_tissue.area_mm2"] == pytest.approx(1.43, abs=0.1)
    strict = {"minimum_tissue": {"area_mm2": 5}}
    report = stainqc.run(slide, out, plugins=folder, render=False, stage=strict)
    assert report.verdict == "rescan" and report.reasons[0].startswith("Only 1.")


def test_chosen_stages_bring_what_they_need_and_never_pass(slide, out):
    report = stainqc.run(slide, out, stages=["restore"], render=False)
    assert list(report.stages) == ["tissue", "ink", "restore"]
    assert report.verdict == "review"
    assert "focus" in report.reasons[0] and "left them out" in report.reasons[0]


def test_an_unknown_scale_runs_what_it_can_and_goes_to_review(tmp_path, out):
    unscaled = make_slide(tmp_path / "a.tiff", width=2048, height=1536, mpp=0.5, state_scale=False)
    report = stainqc.run(unscaled, out, render=False)
    assert (report.verdict, report.slide.mpp) == ("review", None)
    assert "scale is unknown" in report.reasons[0]
    assert (report.stages["tissue"].outcome, report.stages["focus"].outcome) == ("ok", "skipped")
    assumed = stainqc.run(unscaled, out, render=False, mpp=0.5)
    assert (assumed.stages["focus"].outcome, assumed.slide.mpp_assumed) == ("ok", True)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("def measure(self, scan): raise KeyError('lost')", "KeyError"),
        ("def measure(self, scan): return None", "not Findings"),
        ("def measure(self, scan): return Findings({'x': float('nan')})", "x is nan"),
        ("def measure(self, scan): return Findings(files={'../a.txt': b''})", "cannot be the name"),
        ("gives = ('m',)\ndef measure(self, scan): return Findings()", "declares the masks"),
        ("def measure(self, scan): return Findings()\ndef judge(self, f): yield 1 / 0", "Zero"),
        (
            "def measure(self, scan): return Findings()\ndef judge(self, f): yield 'bad'",
            "not a flag",
        ),
    ],
)
def test_a_failing_stage_never_yields_a_pass(slide, out, plugins, body, cause):
    report = stainqc.run(slide, out, plugins=plugins(own=stage(body)), stages=["own"])
    # The stages that are left out hold the slide too, so its verdict would prove nothing.
    (flag,) = (flag for flag in report.flags if "own stage" in flag.reason)
    assert flag.verdict == "review" and cause in flag.reason


def test_a_cause_with_its_own_brackets_and_full_stop_stands_as_a_sentence(slide, out, plugins):
    body = "def measure(self, scan): raise __import__('stainqc').StainQCError('it is bad (very).')"
    report = stainqc.run(slide, out, plugins=plugins(own=stage(body)), stages=["own"])
    assert "The own stage failed. It is bad (very). Look at the slide yourself." in report.reasons


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import a_library_that_is_absent", "ModuleNotFoundError"),
        ("raise SystemExit(1)", "SystemExit"),
        ("@hookimpl\ndef stainqc_slide_finished(report, folder=None): ...", "plain named"),
        ("@hookimpl\ndef stainqc_slide_finished(**everything): ...", "plain named"),
        ("@hookimpl\ndef stainqc_slide_finished(slide): ...", "'slide'"),
        ("@hookimpl\ndef stainqc_slide_done(report): ...", "no hook called"),
        ("def stainqc_slide_finished(report): ...", "decorator"),
        (stage("needs = 'tissue'"), "tuple"),
        (stage("pass"), "no measure"),
        (stage("mask_info = {'m': MaskInfo()}"), "not in its `gives`"),
        (stage("gives = ('m',)\nmask_info = {'m': MaskInfo(colour='red')}"), "#ff7800"),
        (stage("measurement_info = {'m': 'mm'}"), "MeasurementInfo"),
        (stage("def measure(self, scan): ...", "tissue"), "already a stage"),
        (stage("def measure(self, scan): ...", "../up"), "lower-case"),
    ],
)
def test_a_broken_plugin_is_named_and_the_next_still_loads(plugins, source, cause):
    plan = Plan.of(stainqc.Settings(plugins=plugins(a_broken=source, minimum=SMALLEST)))
    assert list(plan.load_errors) == ["a_broken.py"]
    assert cause in plan.load_errors["a_broken.py"]
    assert "minimum_tissue" in [stage.name for stage in plan.stages]


def test_no_slide_passes_while_a_plugin_is_broken(slide, out, plugins):
    folder = plugins(broken="raise ImportError('no GPU')")
    report = stainqc.run(slide, out, plugins=folder, render=False)
    assert report.verdict == "review" and "broken.py did not load" in report.reasons[0]
    command("rejudge", "--out", out)
    assert stainqc.Report.load(out / "slides/a.tiff").verdict == "review"
    listing = command("plugins", env={"STAINQC_PLUGINS": str(folder)}, status=1).stdout
    assert "broken.py did not load: ImportError: no GPU" in listing
    assert listing.index(". tissue") < listing.index(". ink") < listing.index("off: classify")


def test_needs_that_cannot_be_met_are_refused_at_the_start(plugins):
    folder = plugins(own=stage("needs = ('tisue',)\ndef measure(self, scan): ..."))
    with pytest.raises(PluginError, match="needs tisue"):
        Plan.of(stainqc.Settings(plugins=folder))
    with pytest.raises(UsageError, match="Did you mean focus"):
        Plan.of(stainqc.Settings(stages=["focsu"]))
