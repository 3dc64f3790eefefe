"""Countably many experts, against series that have closed forms."""

from fractions import Fraction

import pytest

import exactpred as xp


def halves(k):
    return Fraction(1, 2**k)


def geometric(**options):
    given = {"prior": halves, "tail": halves, "loss": "log", **options}
    return xp.CountableHedge(given.pop("forecast", lambda k, past: halves(k)), **given)


def encloses(real, value, width):
    return real.lower <= value <= real.upper <= real.lower + Fraction(width)


def test_bayes_matches_the_geometric_series():
    learner = geometric()
    for ones in range(20):  # so many ones have probability 1/(2^(ones + 1) - 1)
        assert encloses(learner.predict(), Fraction(2 ** (ones + 1) - 1, 2 ** (ones + 2) - 1), 1e-30)
        learner.update(1)
    assert abs(float(learner.loss - "log(2^21 - 1)")) < 1e-29
    assert abs(float(learner.regret(1) - "log(2 - 2^-20)")) < 1e-29
    assert learner.check(1).verdict == "holds"


def test_an_expert_far_down_the_list_is_found():
    learner = geometric(forecast=lambda k, past: int(k == 300))
    learner.update(1)
    assert learner.predict().lower > 1 - Fraction(1, 10**30)
    assert abs(float(learner.loss - "300*log(2)")) < 1e-29
    assert learner.check(300).verdict == "undecided"  # a true tie, which an enclosure can't show


def test_a_slow_tail_gives_a_wide_enclosure_that_holds_whatever_the_rest_say():
    slow = {"prior": lambda k: Fraction(1, k * (k + 1)), "tail": lambda m: Fraction(1, m + 1)}
    learner = geometric(**slow, forecast=lambda k, past: -1, loss="squared(-1,3)", most_experts=99)
    prediction = learner.predict()
    assert prediction.lower <= -1 and -1 + Fraction(4, 100) <= prediction.upper < Fraction(-95, 100)
    assert learner.experts_visited == 99


def test_forecasts_see_the_past_and_may_be_distributions():
    def repeat_or_not(k, past):
        return [int(y == past[-1]) for y in range(3)] if past and k % 2 else ["1/3"] * 3

    learner = geometric(forecast=repeat_or_not, loss="brier", eta=1)
    learner.update(2)
    assert all(map(encloses, learner.predict(), [Fraction(top, 9) for top in (1, 1, 7)], [1e-30] * 3))
    assert learner.check(1).name == "hedge_regret"


def test_the_check_catches_a_loss_that_overstates_its_constant(monkeypatch):
    monkeypatch.setattr(xp.Absolute, "exp_concavity", 100)
    learner = geometric(forecast=lambda k, past: k % 2, loss="absolute(0,1)", eta=100)
    learner.update(1)
    assert learner.check(1).verdict == "violated"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tail": lambda m: 1, "most_experts": 100}, "doesn't shrink"),
        ({"tail": lambda m: Fraction(1, 2) + halves(m), "most_experts": 100}, "doesn't shrink"),
        ({"tail": lambda m: halves(m + 1)}, "weigh more than"),
        ({"prior": lambda k: -1}, "at least 0"),
        ({"prior": [1, 2]}, "not a function"),
        ({"loss": "squared"}, "no range"),
        ({"loss": "expr((y-a)^2 - 1)"}, "can be negative"),
        ({"loss": "expr(-1000*a*(1-a))"}, "not known to be at least 0"),
        ({"forecast": lambda k, past: k}, 'round 1, expert "2": 2 is not a probability'),
        ({"eta": 0}, "out of range"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(xp.InputError, match=words):
        geometric(**options).predict()
