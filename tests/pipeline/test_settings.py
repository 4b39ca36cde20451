import pytest
from pydantic import Field

from stainqc import JudgeOnly, StageSettings, UsageError, load_settings
from stainqc.pipeline.plan import Plan
from support import PLUGINS


def load(tmp_path, text, **flags):
    (tmp_path / "a.toml").write_text(text, "utf-8")
    return load_settings(tmp_path / "a.toml", **flags)


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("STAINQC_WORKERS", "2")
    monkeypatch.setenv("STAINQC_PORT", "2")
    monkeypatch.setenv("STAINQC_STAGE__PROBE__DARKEST", "7")
    settings = load(
        tmp_path, "mpp = 1\nworkers = 1\nport = 1", port=3, plugins=PLUGINS, stages="Probe,"
    )
    assert (settings.mpp, settings.workers, settings.port) == (1, 2, 3)
    assert Plan.of(settings).stages[0].settings.darkest == 7


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    assert load(tmp_path, "\ufeffmpp = 1\r\n\r\n[notify]\r\non = ['rescan']\r\n").notify.on == (
        "rescan",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wrokers = 2", "Did you mean workers"),
        ("Workers = 2", "Did you mean workers"),
        ("[notify]\nurl = []", "Did you mean notify.urls"),
        ("[inbox.a]\npath = 'x'\nmmp = 1", "Did you mean inbox.a.mpp"),
        ("[stage.probe]\ndarkets = 1", "Did you mean stage.probe.darkest"),
        ("[stage.porbe]\ndarkest = 1", "Did you mean probe"),
        ("[stages.probe]\ndarkest = 1", r"\[stage.probe\]"),
        ("[probe]\ndarkest = 1", r"\[stage.probe\]"),
        ("[inbox.'../up']\npath = 'x'", "inbox.../up"),
        ("mpp = 500", "mpp: Input should be less than or equal to 60"),
        ("inbox.a.path = 'x'\ninbox.b.path = './x/'", "inbox: a and b have the same path"),
        ("public_url = 'qc.example.org'", "public_url: it must start with http"),
        ("mpp = 0,5", "line 1"),
        ("[stage.probe]\ndarkest = nan", "finite"),
    ],
)
def test_a_slip_is_named(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        Plan.of(load(tmp_path, text, plugins=PLUGINS))


def test_a_misspelt_variable_is_named(monkeypatch):
    monkeypatch.setenv("STAINQC_PASWORD", "secret-secret")
    with pytest.raises(UsageError, match="Did you mean STAINQC_PASSWORD") as refusal:
        load_settings()
    assert "secret" not in str(refusal.value)


def test_an_inbox_overrides_only_what_it_sets_and_jobs_get_no_secret(tmp_path):
    text = """
        password = "secret-secret"
        stage.a = {x = 1, y = 1}
        inbox.frozen = {path = "in", mpp = 2, stage.a.y = 2}
    """
    own = load(tmp_path, text).for_source("frozen")
    assert (own.mpp, own.stage, own.password) == (2, {"a": {"x": 1, "y": 2}}, None)


def test_a_flag_beats_an_inbox_table_too(tmp_path):
    assert load(tmp_path, "inbox.a = {path = 'in', mpp = 2}", mpp=3).for_source("a").mpp == 3


def test_a_setting_affects_measuring_unless_it_is_declared_judge_only():
    class Limits(StageSettings):
        probes: int = 400
        share: JudgeOnly[float] = Field(0.1, le=1)
        expected: JudgeOnly[str | None] = None

    assert Limits.measuring_part(Limits(share=0.2).model_dump()) == {"probes": 400}
    with pytest.raises(ValueError, match="less than or equal to 1"):
        Limits(share=2)
