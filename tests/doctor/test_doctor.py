import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
import typer
from typer.testing import CliRunner

from stainqc import Settings
from stainqc.cli.doctor import doctor
from stainqc.doctor.decoder import check_decoder
from stainqc.doctor.stages import check_stages
from stainqc.doctor.storage import check_storage
from stainqc.inference.requirements import has_driver
from stainqc.slide.formats.vendor.source import VendorSlide
from stainqc.slide.reading.direct import DirectTiles
from stainqc.store.database import Database

STAGE_WITH_MODEL = """
from pathlib import Path
from stainqc import Findings, Stage

class Own(Stage):
    name = "own"

    def models(self):
        return [Path(__file__).with_name("own.onnx")]

    def measure(self, scan):
        return Findings()
"""


def invoke(*arguments):
    app = typer.Typer()
    app.command()(doctor)
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def only_fault(checks):
    (fault,) = [check for check in checks if not check.ok]
    assert fault.fix
    return fault


def test_a_sound_machine_passes_and_is_left_as_it_was(tmp_path):
    result = invoke(tmp_path, "--out", tmp_path / "new" / "results")
    assert result.exit_code == 0, result.output
    names = {line.split()[1] for line in result.output.splitlines() if line.startswith("ok")}
    assert names == {"decoder", "stages", "GPU", "model", "inbox", "results", "disk", "database"}
    assert not list(tmp_path.iterdir())


def test_a_fault_gives_exit_status_1_and_the_other_checks_still_run(tmp_path):
    result = invoke(tmp_path / "unmounted [red]", "--out", tmp_path)
    assert result.exit_code == 1
    assert f"FAULT inbox    {tmp_path}/unmounted [red] cannot be listed" in result.output
    assert "mount the share" in result.output
    assert "ok    database" in result.output


@pytest.mark.parametrize(("reader", "name"), [(VendorSlide, "OpenSlide"), (DirectTiles, "imagec")])
@pytest.mark.parametrize("box_colour", [0, 255])
def test_a_decoder_that_silently_loses_a_tile_is_caught(monkeypatch, reader, name, box_colour):
    read = reader.read

    def faulty(self, level, box):
        pixels = read(self, level, box)
        if level.index == 2:
            pixels[128:140, 128:140] = box_colour
        return pixels

    monkeypatch.setattr(reader, "read", faulty)
    fault = only_fault([check_decoder()])
    assert fault.found.startswith(name) and "level 2" in fault.found


def test_a_plugin_that_does_not_load_is_named(tmp_path):
    (tmp_path / "broken.py").write_text("import a_library_that_is_absent")
    fault = only_fault(check_stages(Settings(plugins=tmp_path, stages=("tissue",))))
    assert "broken.py" in fault.found and "a_library_that_is_absent" in fault.found


@pytest.mark.parametrize("content", [None, b"version https://git-lfs.github.com/spec/v1"])
def test_a_missing_or_damaged_model_is_named(tmp_path, content):
    (tmp_path / "own.py").write_text(STAGE_WITH_MODEL)
    if content:
        (tmp_path / "own.onnx").write_bytes(content)
    assert "own.onnx" in only_fault(check_stages(Settings(plugins=tmp_path, stages=("own",)))).found


@pytest.mark.skipif(has_driver(), reason="this machine has an NVIDIA driver")
def test_tensorrt_without_a_gpu_is_a_fault():
    fault = only_fault(check_stages(Settings(backend="tensorrt", stages=("tissue",))))
    assert fault.name == "GPU" and "TensorRT" in fault.found and "driver" in fault.found


def test_a_destination_that_is_not_there_is_a_fault(tmp_path):
    settings = Settings(deliver={"here": {"to": tmp_path}, "away": {"to": tmp_path / "ims"}})
    assert "[deliver.away]" in only_fault(check_storage(settings, None, [])).fix


def test_too_little_disk_is_a_fault(tmp_path):
    assert only_fault(check_storage(Settings(min_free_gb=1e9), tmp_path, [])).name == "disk"


def test_a_file_in_the_way_of_the_results_is_a_fault(tmp_path):
    (tmp_path / "file").touch()
    fault = only_fault(check_storage(Settings(), tmp_path / "file" / "results", []))
    assert fault.name == "results" and "Not a directory" in fault.found


@pytest.mark.parametrize("place", ["header", "a table's page"])
def test_a_damaged_database_is_found_and_kept(tmp_path, place):
    Database(tmp_path, Settings(), create=True).close()
    assert all(check.ok for check in check_storage(Settings(min_free_gb=0), tmp_path, []))
    file = tmp_path / "stainqc.db"
    with closing(sqlite3.connect(file)) as connection:
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'measurements'"
        (page,) = connection.execute(query).fetchone()
    with file.open("r+b") as stream:
        stream.seek(0 if place == "header" else (page - 1) * 4096)
        stream.write(b"\xff" * 100)
    damaged = file.read_bytes()
    fault = only_fault(check_storage(Settings(min_free_gb=0), tmp_path, []))
    assert fault.name == "database" and "backup" in fault.fix
    assert file.read_bytes() == damaged


def test_sqlite_on_a_network_share_is_a_fault_before_it_exists(tmp_path, monkeypatch):
    share = SimpleNamespace(mountpoint=str(tmp_path), fstype="nfs4")
    monkeypatch.setattr("psutil.disk_partitions", lambda all: [share])
    fault = only_fault(check_storage(Settings(min_free_gb=0), tmp_path, []))
    assert "network storage" in fault.found


def test_a_server_that_is_down_is_a_fault_that_shows_no_password(tmp_path):
    url = f"postgresql://lab:hunter2hunter2@/slides?host={tmp_path}"
    fault = only_fault(check_storage(Settings(database=url), None, []))
    assert "Start the server" in fault.fix and "hunter2" not in fault.found
