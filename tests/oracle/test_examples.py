"""The manual's example programs, and the pytest plugin."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import exactpred as xp

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "docs" / "examples"


def assert_passes(cli, learner, *program):
    answer = cli("check", "--learner", learner, "--json", "--", *program)
    assert (answer.code, answer.json["inconclusive"]) == (0, 0), answer.out
    assert answer.json["passed"] >= 30


def test_numpy(cli):
    assert_passes(cli, "hedge", sys.executable, EXAMPLES / "hedge_numpy.py")


@pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
def test_c(cli):
    subprocess.run(["gcc", "-O2", "-Wall", "-Werror", "-o", "hedge", EXAMPLES / "hedge.c", "-lm"], check=True)
    assert_passes(cli, "hedge", "./hedge")


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
@pytest.mark.parametrize("learner", ["hedge", "anytime_hedge"])
def test_javascript(cli, learner):
    assert_passes(cli, learner, "node", EXAMPLES / "hedge.js")


def test_rivers_two_faults_are_found_and_shrunk(cli):
    pytest.importorskip("river")
    options = "--learner", "hedge(eta=1/2)", "--loss", "squared", "--timeout", 60, "--json"
    answer = cli("check", *options, "--", sys.executable, EXAMPLES / "river_ewa.py")
    failures = answer.json["failures"]
    first_round = [each for each in failures if "first round" in (each["cause"] or "")]
    underflow = [each for each in failures if "every weight underflowed" in (each["cause"] or "")]
    assert answer.code == 1
    assert {each["rounds"] for each in first_round} == {1}
    assert {(each["got"], each["rounds"] <= 3) for each in underflow} == {("0.0", True)}


def test_river_as_a_python_object():
    pytest.importorskip("river")
    make = runpy.run_path(str(EXAMPLES / "river_ewa.py"))["RiverEwa"]
    [failure] = xp.check(
        make, "hedge", loss="squared(0,1)", forecasts=[[1, 1]], outcomes=[1], only="table"
    ).failures
    assert (failure.got, float(failure.expected)) == ("2.0", 1)


def test_the_plugin_makes_one_item_of_each_case():
    Path("test_mine.py").write_text(
        "import pytest\n"
        "from tests.oracle.exponential import Multiplied\n"
        "@pytest.mark.exactpred('hedge', only=['basic/*', 'comeback/short', 'sleepers/prior'])\n"
        "def test_hedge(exactpred_case):\n"
        "    exactpred_case.check(Multiplied)\n"
    )
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "exactpred.oracle.plugin",
        "--strict-markers",
        "-q",
        "-rf",
    ]
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    out = subprocess.run(command, capture_output=True, text=True, env=environment).stdout
    assert "1 failed, 3 passed, 1 skipped" in out
    assert "test_hedge[comeback/short]" in out
    assert "never came back" in out
