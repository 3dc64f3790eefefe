"""Exponential weights at the rate `log(K)/delta`, which is infinite at delta = 0.

AdaHedge and FlipFlop both play them, with a delta that adds up their own mixability gaps.
"""

from exactpred.arithmetic.protocol import Arithmetic, Number, Vector
from exactpred.learners.base import require_finite
from exactpred.learners.round import Round
from exactpred.learners.setting import Setting


def weights_at(ar: Arithmetic, game: Setting, delta: Number, totals: Vector) -> Vector:
    return ar.choose(
        delta, lambda: ar.discount(ar.log(game.K) / delta, ar.above_least(totals)), lambda: ar.leaders(totals)
    )


def grown(ar: Arithmetic, game: Setting, delta: Number, totals: Vector, later: Vector) -> Number:
    """Delta plus the gap of the round that takes the experts' losses from `totals` to `later`."""

    def at_a_finite_rate() -> Number:
        behind, later_behind = ar.above_least(totals), ar.above_least(later)
        log_experts = ar.log(game.K)
        fallen_back = ar.subtract(later_behind, behind)

        def plus_gap(ar: Arithmetic, delta: Number) -> Number:
            eta = log_experts / delta
            weights = ar.discount(eta, behind)
            shrinkage = ar.sum(ar.discount(eta, later_behind)) / ar.sum(weights)
            return delta + ar.mean(weights, fallen_back) + ar.log(shrinkage) / eta

        return ar.narrow(plus_gap, delta)

    return ar.choose(delta, at_a_finite_rate, lambda: delta + leaders_gap(ar, totals, later))


def leaders_gap(ar: Arithmetic, totals: Vector, later: Vector) -> Number:
    """The gap at an infinite rate, where the mix loss is the rise in the least total.

    That is how far the leaders have fallen behind. Put so, it is exactly 0 in balls too when they haven't.
    """
    return ar.mean(ar.leaders(totals), ar.above_least(later))


def totals_after(ar: Arithmetic, game: Setting, totals: Vector, round: Round) -> Vector:
    require_finite(ar, game, round)
    return ar.add(totals, round.losses)


def mix_loss_at(ar: Arithmetic, game: Setting, delta: Number, totals: Vector, round: Round) -> Number:
    later = totals_after(ar, game, totals, round)

    def softening() -> Number:
        return (
            ar.log(ar.sum(weights_at(ar, game, delta, later)) / ar.sum(round.weights))
            * delta
            / ar.log(game.K)
        )

    return ar.least(later) - ar.least(totals) - ar.choose(delta, softening, 0)
