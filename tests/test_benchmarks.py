import subprocess
import sys
from pathlib import Path

from benchmarks.__main__ import scripts


def benchmarks(*arguments):
    command = [sys.executable, "-m", "benchmarks", *arguments]
    return subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)


def test_no_benchmark_hides_another_of_its_name():
    names = [script.stem for script in scripts()]
    assert "soak" in names
    assert len(names) == len(set(names))


def test_an_unknown_benchmark_is_refused_with_the_list():
    done = benchmarks("sok")
    assert done.returncode == 1
    assert "no benchmark named sok" in done.stderr
    assert "  soak " in done.stderr


def test_a_benchmark_gets_its_arguments():
    assert "--kills" in benchmarks("soak", "--help").stdout
