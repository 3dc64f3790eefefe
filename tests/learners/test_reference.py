"""Every run of the reference file, which was computed apart from the product."""

from fractions import Fraction

import mpmath
import pytest

import exactpred as xp
from tests.reference import load

RUNS = [run for run in load("learners")["runs"] if "arms" not in run]
FIELDS = ["weights", "predictions", "loss", "regret", "mixability_gap", "final_weights"]


def arguments(run):
    game = {key: run[key] for key in ("losses", "forecasts", "outcomes") if key in run}
    asleep = any(None in row for row in run.get("losses", []))
    return {**game, "loss": run.get("loss_function"), "missing": "asleep" if asleep else None, "trace": True}


def pairs(got, expected):
    if isinstance(expected, list):
        for pair in zip(got, expected, strict=True):
            yield from pairs(*pair)
    else:
        yield got, expected


def values(result, run):
    found = [pair for name in FIELDS if name in run for pair in pairs(getattr(result, name), run[name])]
    assert found
    return found


def margin(text):
    return max(1, abs(Fraction(text))) / Fraction(10**28)


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run["learner"])
def test_in_balls_and_as_exact_fractions(run):
    result = xp.verify(run["learner"], **arguments(run))
    for got, expected in values(result, run):
        if "." in expected:
            assert got.lower - margin(expected) <= Fraction(expected) <= got.upper + margin(expected)
            assert got.upper - got.lower <= margin(expected)
        else:
            assert got.exact == Fraction(expected)
    assert {check.verdict for check in result.checks} <= {"holds", "tight", "not-applicable"}


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run["learner"])
def test_in_mpmath(run):
    result = xp.play(run["learner"], **arguments(run), arithmetic=xp.Mpmath(bits=300))
    for got, expected in values(result, run):
        assert isinstance(got, mpmath.mpf)
        assert abs(Fraction(mpmath.nstr(got, 40)) - Fraction(expected)) <= margin(expected)
