"""Counterexamples to two things that the lecture does not claim, but could be taken to."""

from fractions import Fraction
from functools import partial
from typing import Any

from exactpred.game.engine import Engine
from exactpred.game.ledger import Ledger
from exactpred.game.rules import Rules
from exactpred.game.sequence import Move
from exactpred.learners import bayes, hedge
from exactpred.learners.setting import Shape
from exactpred.losses.log import Log
from exactpred.losses.squared import Squared
from proofs.analysis import log_increasing, log_monotone, sum_of_one_term
from proofs.game import Game, in_round, j
from proofs.series import exp_above_series, tanh
from proofs.symbolic import K, Scalars, n
from proofs.tactics import NAT, Proof, all_below, exp, function, implies, lemma, log, real, reals, sum_below

(c,) = reals("c")
says_one = function("says_one", NAT)


@lemma
def mean_at_half_rate(p: Proof) -> None:
    """At the rate 1/2, the mean of the experts -1 and 1 has regret above 2*log(2) on nine outcomes."""
    outcomes = (1, -1, 1, -1, 1, -1, 1, -1, -1)
    ar, loss = Scalars(p), Squared(-1, 1)
    shape = Shape(2, len(outcomes), width=Fraction(4), loss=loss)
    ledger = Ledger(Engine(Rules.of(hedge.Hedge(eta="1/2"), shape), ar))
    lean, losses = p.let("tanh(1)", tanh(1)), []
    for t, y in enumerate(outcomes, 1):
        round: Any = ledger.play(Move(None, (real(-1), real(1)), y))
        known = p.show(p.let(f"prediction({t})", round.prediction) == (0 if t % 2 else lean))
        losses.append(p.congruent(partial(loss.value, ar, outcome=real(y)), known))
    regret = p.let("regret", ledger.expert(0).regret)
    exact = p.have("it predicts 0 and tanh(1) by turns", regret == 4 * (1 + lean) ** 2 - 11, *losses)
    e = p.show(exp(1) >= Fraction(271, 100), p.use(exp_above_series(5), x=1))
    steep = p.have(
        "tanh(1) is at least 0.76",
        lean >= Fraction(76, 100),
        p.times(e, (exp(1) + Fraction(271, 100)) / exp(1) / (exp(1) + exp(-1))),
        p.show(1 / exp(1) / (exp(1) + exp(-1)) > 0),
    )
    two = p.use(exp_above_series(5), x=Fraction(695, 1000))
    small = p.have(
        "log(2) is at most 0.695",
        log(2) <= Fraction(695, 1000),
        p.use(log_monotone, two, x=2, y=two.conclusion.args[1]),
    )
    p.conclude(regret > 2 * log(2), exact, small, p.times(steep, lean + Fraction(276, 100), steep))


@lemma
def bayes_minimax_for_every_class(p: Proof) -> None:
    """If one of K experts is sure of 1 and the rest of 0, Bayes can have regret log(K); log(2) is enough.

    So for any factor c, once K > 2^c, uniform Bayes is not within that factor of the minimax regret.
    """
    p.assume("there is one round", n == 1)
    sure = p.assume("the expert j is sure of 1", (j < K) & (says_one(j) == 1))
    p.assume("the others are sure of 0", all_below(K, lambda k: implies(k != j, says_one(k) == 0)))
    many = p.assume("there are more than 2^c experts", exp(c * log(2)) < K)
    forecasts = lambda k: 1 - says_one(k), says_one
    game = Game(
        p, bayes.Bayes(), loss=Log(), eta=real(1), prior=lambda _: 1 / K, forecasts=forecasts, outcome=1
    )
    regret = p.let("regret", in_round(game.round.loss, 0) - game.ar.entry(game.round.expert_losses, j))
    alone = p.use(sum_of_one_term, f=says_one, n=K)
    votes = p.have("only j gives 1 any probability", sum_below(K, says_one) == 1, alone)
    exact = p.have("so on the outcome 1 Bayes has regret log(K)", regret == log(K), game.starts, votes, sure)
    coin = [Log().value(game.ar, (real(Fraction(1, 2)),) * 2, y) for y in range(2)]
    enough = p.have(
        "a fair coin loses log(2), and the right expert 0", (coin[0] == log(2)) & (coin[1] == log(2))
    )
    beyond = p.use(log_increasing, many, x=exp(c * log(2)), y=K)
    p.conclude(exact.conclusion & enough.conclusion & (regret > c * log(2)), exact, beyond)


CLAIMS = {
    "mean_at_half_rate": (mean_at_half_rate,),
    "bayes_minimax_for_every_class": (bayes_minimax_for_every_class,),
}
