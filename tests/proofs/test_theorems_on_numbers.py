"""Contradictory hypotheses would prove anything, so each theorem's are met here by an invented game.

The states are computed from the textbook rules, apart from the product.
"""

from fractions import Fraction as F
from functools import cache
from math import prod

import mpmath
import pytest
from mpmath import exp, log, sqrt

from proofs.theorems import THEOREMS
from tests.proofs.models import inexact, value

ROUNDS = 3
TABLE = [[F(1, 2), 0, 1], [F(1, 4), 1, 0], [F(3, 4), F(1, 3), F(1, 5)]]
OUTCOMES = [1, F(-1, 2), 0]
PRIOR = [F(1, 2), F(1, 3), F(1, 6)]
UNIFORM = [F(1, 3)] * 3
HALVES = [F(1, 2)] * 2


def cell(t, k):
    return TABLE[t][k]


def squared_error(t, k):
    return (OUTCOMES[t] - cell(t, k)) ** 2


def game(prior=PRIOR, **symbols):
    basics = {"K": len(prior), "n": ROUNDS, "j": 0, "W": prior.__getitem__, "lo": 0, "B": 1, "loss": cell}
    return basics | {"forecast": cell, "outcome": OUTCOMES.__getitem__} | symbols


def bayes(prior=PRIOR):
    def likelihood(t, k):
        return prod((cell(s, k) for s in range(t)), start=F(1))

    return game(prior, P=cell, likelihood=likelihood, w=lambda t, k: prior[k] * likelihood(t, k))


def exponential(eta=F(2, 3), prior=PRIOR, loss=cell, **symbols):
    def w(t, k):
        return inexact(prior[k]) * exp(-inexact(eta) * sum(inexact(loss(s, k)) for s in range(t)))

    return game(prior, eta=eta, w=w, own=lambda t: F(t, 20), **symbols)


def anytime(prior):
    return game(prior, eta=lambda t: 2 * sqrt(log(3) / t), L=lambda t, k: sum(cell(s, k) for s in range(t)))


def sleeping():
    def awake(t, k):
        return int(t != k)

    @cache
    def fed(t, k):
        w = [symbols["w"](t, i) * awake(t, i) for i in range(3)]
        return cell(t, k) if awake(t, k) else sum(w[i] * inexact(cell(t, i)) for i in range(3)) / sum(w)

    symbols = exponential(loss=fed, awake=awake, centre1=lambda t: F(t, 7))
    return symbols


def one_round():
    vectors = {"w": [2, 0, 5].__getitem__, "f": TABLE[2].__getitem__, "forecast": TABLE[0].__getitem__}
    return vectors | {"K": 3, "eta": F(1, 20), "lo": -1, "hi": 2, "y": F(1, 3), "centre1": F(2, 7)}


MODELS = {
    **dict.fromkeys(["bayes_telescoping", "bayes_bound", "mixture_bound", "log_loss_mixable"], bayes),
    "two_forecasters_one_bit": lambda: bayes(HALVES),
    **dict.fromkeys(["gap_decomposition", "total_mix_loss", "mixable_regret", "hedge_gap"], exponential),
    **dict.fromkeys(["hedge_regret", "hedge_regret_on_forecasts"], exponential),
    "tuned_hedge_regret": lambda: exponential(sqrt(8 * log(3) / ROUNDS), UNIFORM),
    "sleeping_hedge_regret": sleeping,
    "hedge_prior_regret": lambda: exponential(sqrt(8 * log(2) / ROUNDS)),
    "two_forecasters_root_n": lambda: exponential(sqrt(8 * log(2) / ROUNDS), HALVES),
    "anytime_hedge_regret": lambda: anytime(PRIOR),
    "tuned_anytime_hedge_regret": lambda: anytime(UNIFORM),
    "squared_loss_mixable": lambda: exponential(F(1, 2), loss=squared_error),
    "squared_loss_exp_concave": lambda: exponential(F(1, 8), loss=squared_error),
    **dict.fromkeys(["centred_gap_is_the_gap", "centred_squared_gap_is_the_gap"], one_round),
    **dict.fromkeys(["substitution_has_no_gap", "mean_has_no_gap"], one_round),
}
LEMMAS = {lemma.name: lemma for lemmas in THEOREMS.values() for lemma in lemmas}


def unmet(name, **changes):
    with mpmath.workdps(60):
        symbols = MODELS[name]() | changes
    lemma = LEMMAS[name]
    failing = [title for title, statement in lemma.hypotheses if not value(statement, symbols)]
    return failing or ([] if value(lemma.conclusion, symbols) else ["the conclusion"])


@pytest.mark.parametrize("name", MODELS)
def test_the_hypotheses_can_be_met_and_then_the_conclusion_holds(name):
    assert unmet(name) == []


def test_a_game_that_breaks_a_hypothesis_is_noticed():
    assert unmet("hedge_regret", B=F(1, 2)) == ["the losses lie in the range"]
    assert unmet("hedge_regret", eta=1) == ["and is updated as its code says"]
