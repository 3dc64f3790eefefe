"""A user's own file on the command line, and the `mixability` command."""

import warnings
from fractions import Fraction

import pytest

import exactpred as xp
from exactpred.cli.loading import load_learner

MINE = """\
from __future__ import annotations
from dataclasses import dataclass
import exactpred as xp

print("loading")
WORST = xp.Tally(lambda ar, game, total, round: total + ar.greatest(round.losses))

@dataclass(frozen=True)
class Halving(xp.Learner):
    beta: object = "1/2"
    times: int = 1
    guarantees = [
        xp.Guarantee(
            name="half", statement="loss <= half the worst", tallies=(WORST,),
            lhs=lambda ar, game, ledger: ledger.loss, rhs=lambda ar, game, ledger: ledger[WORST] / 2,
        )
    ]

    def start(self, ar, game):
        return game.prior

    def weights(self, ar, game, state, round):
        return state

    def update(self, ar, game, state, round):
        for _ in range(self.times):
            state = [w * game.beta**loss for w, loss in zip(state, round.losses)]
        return state

class Late(Halving):
    def weights(self, ar, game, state, round):
        return state if round.t < 3 else max(state)

class Cubic(xp.Loss):
    outcomes = (0, 1)

    def value(self, ar, action, outcome):
        return abs(outcome - action) ** 3
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "losses.csv").write_text("a,b\n1,0\n0,1\n")
    (tmp_path / "forecasts.csv").write_text("a,b,y\n0,1,1\n")


def test_verify_loads_a_learner_with_its_arguments(cli):
    answer = cli("verify", "losses.csv", "--learner", "mine.py:Halving(1/3, times=2)", "--json")
    [run] = answer.json["runs"]
    assert (answer.code, run["loss"]["exact"], run["checks"][0]["verdict"]) == (1, "7/5", "violated")


def test_verify_loads_a_loss(cli):
    arguments = ["--outcome", "y", "--loss", "mine.py:Cubic", "--learner", "aggregating", "--json"]
    [run] = cli("verify", "forecasts.csv", *arguments).json["runs"]
    assert (run["parameters"]["eta"]["exact"], run["loss"]["exact"]) == ("16/3", "1/8")


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        ("mine.py", "mine.py:Name"),
        ("absent.py:Halving", "absent.py: No such file"),
        ("mine.py:Halvin", "did you mean Halving"),
        ("mine.py:Cubic", "subclass of exactpred.Learner"),
        ("mine.py:Halving(rate=1)", 'unknown parameter "rate"'),
        ("broken.py:Halving", "broken.py line 2, `x = (`: SyntaxError"),
        ("raising.py:Halving", "raising.py line 1, `import absent`: ModuleNotFoundError"),
    ],
)
def test_a_spec_that_cannot_be_loaded(cli, tmp_path, spec, problem):
    (tmp_path / "broken.py").write_text("y = 1\nx = (\n")
    (tmp_path / "raising.py").write_text("import absent\n")
    answer = cli("verify", "losses.csv", "--learner", spec)
    assert answer.code == 2
    assert problem in answer.err


def test_only_the_command_line_loads_code(capsys):
    with pytest.raises(xp.InputError):
        xp.verify("mine.py:Halving", losses=[[0, 1]])
    with pytest.raises(xp.InputError):
        xp.mixability("mine.py:Cubic")
    assert "loading" not in "".join(capsys.readouterr())


def test_an_output_never_replaces_the_loaded_file(cli, tmp_path):
    answer = cli(
        "worst", "--learner", "mine.py:Halving", "--experts", "2", "--rounds", "2", "--output", "mine.py"
    )
    assert (answer.code, (tmp_path / "mine.py").read_text()) == (2, MINE)


def test_workers_play_a_loaded_learner_and_place_its_mistakes(cli):
    sizes = ["--experts", "2", "--rounds", "1..4", "--method", "exhaustive", "--jobs", "2", "--json"]
    found = cli("falsify", "--learner", "mine.py:Halving", *sizes).json
    assert (found["verdict"], found["rounds"]) == ("violated", 1)
    answer = cli("falsify", "--learner", "mine.py:Late", "--bound", "n", *sizes)
    assert answer.code == 2
    assert "mine.py line 32," in answer.json["error"]


def test_a_cluster_needs_no_copy_of_the_file(tmp_path):
    distributed = pytest.importorskip("distributed")
    learner = load_learner("mine.py:Halving")
    (tmp_path / "mine.py").unlink()
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with (
        warnings.catch_warnings(action="ignore"),
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
    ):
        found = xp.falsify(learner, "1/2", experts=2, rounds="1..3", scheduler=cluster.scheduler_address)
    assert (found.verdict, found.check.lhs.exact) == ("violated", Fraction(1, 2) + Fraction(1, 3))


@pytest.mark.parametrize(
    ("loss", "eta", "code", "verdict"),
    [
        ("mine.py:Cubic", "5", 0, "holds"),
        ("absolute", "1/1000", 1, "violated"),
        ("expr((y-2*a)^2)", "1", 4, "undecided"),
    ],
)
def test_mixability(cli, tmp_path, loss, eta, code, verdict):
    answer = cli("mixability", "--loss", loss, "--eta", eta, "--json", "--plot", "curve.svg")
    assert (answer.code, answer.json["verdict"]) == (code, verdict)
    assert (answer.json["witness"] is not None) == (verdict == "violated")
    assert verdict in (tmp_path / "curve.svg").read_text()
    assert verdict in cli("mixability", "--loss", loss, "--eta", eta).out


def test_mixability_without_a_rate(cli):
    answer = cli("mixability", "--loss", "expr(-log2(1-abs(y-a)))", "--json")
    constant = answer.json["constant"]
    assert (answer.code, answer.json["verdict"], constant["exact"]) == (0, None, None)
    assert 0.693146 < float(constant["lower"]) <= 0.6931471805599453 <= float(constant["upper"]) < 0.693148
    assert cli("mixability", "--loss", "expr(a)").code == 4
