import csv
import io
import json
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stainqc import Report, State
from stainqc.export.histoqc import write_histoqc
from stainqc.export.tables import write_csv, write_json


def damaged(name, **measurements):
    report = Report.unjudged(Path("in") / "x", State.DAMAGED, "It is truncated.")
    report.slide.name, report.measurements = name, measurements
    return report, Path("results") / "x"


def written(write, results):
    stream = io.StringIO(newline="")
    write(iter(results), stream)
    return stream.getvalue()


def csv_rows(results):
    return list(csv.DictReader(io.StringIO(written(write_csv, results), newline="")))


@pytest.mark.parametrize("count", [0, 1, 3])
def test_json_is_one_array_of_whole_reports(judged, count):
    _, report, folder = judged
    records = json.loads(written(write_json, [(report, folder)] * count))
    assert [Report.model_validate(record) for record in records] == [report] * count


def test_csv_has_a_column_for_a_measurement_that_only_a_later_slide_has(judged):
    _, report, folder = judged
    first, second = csv_rows([damaged("b.svs", **{"own.shift": -2.5}), (report, folder)])
    assert (first["state"], first["verdict"], first["focus.blur_share"]) == ("damaged", "", "")
    assert first["own.shift"] == "-2.5"
    assert second["verdict"] == "rescan"
    assert float(second["focus.blur_share"]) == report.measurements["focus.blur_share"]


@pytest.mark.parametrize(
    "name", ["=1+1.svs", "+1.svs", "-1.svs", "@A1.svs", "\t=1", "  =1", "\r=1"]
)
def test_a_name_cannot_become_a_formula(name):
    assert csv_rows([damaged(name)])[0]["slide"] == "'" + name


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=12))
def test_any_name_stays_in_its_own_cell(name):
    (row,) = csv_rows([damaged(name)])
    assert row["slide"] in (name, "'" + name)
    assert row["state"] == "damaged"


@pytest.mark.parametrize("write", [write_json, write_csv, write_histoqc])
def test_reports_are_not_kept_in_memory(judged, tmp_path, write):
    _, report, folder = judged
    text = report.model_dump_json()
    tracemalloc.start()
    with (tmp_path / "table").open("w") as stream:
        write(((Report.model_validate_json(text), folder) for _ in range(200)), stream)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * len(text) / 2
