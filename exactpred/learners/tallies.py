"""Running totals that several bounds are stated in. They are of the losses as the learner is fed them."""

from exactpred.arithmetic.protocol import Arithmetic, Number, Vector
from exactpred.learners.guarantee import Tally
from exactpred.learners.round import Round


def spread(ar: Arithmetic, round: Round) -> Number:
    """The greatest loss of the round less the least."""
    return ar.greatest(round.losses) - ar.least(round.losses)


def squared_regrets(ar: Arithmetic, round: Round) -> Vector:
    """`(dot loss - l[k])²` for each expert k."""
    dot = ar.mean(round.weights, round.losses) if round.dot_loss is None else round.dot_loss
    return ar.map(lambda loss: (dot - loss) * (dot - loss), round.losses)


LARGEST_SPREAD = Tally(lambda ar, game, largest, round: ar.maximum(largest, spread(ar, round)))
"""S."""

VARIANCE = Tally(lambda ar, game, total, round: total + ar.mean(round.weights, squared_regrets(ar, round)))
"""Var: the variance of the losses under the weights, summed over the rounds."""

SQUARED_REGRETS = Tally(
    lambda ar, game, totals, round: ar.add(totals, squared_regrets(ar, round)),
    start=lambda ar, game: ar.full(game.prior, 0),
)
"""The vector of V_k."""
