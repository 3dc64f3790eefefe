"""Hedge among experts who sleep."""

from exactpred.learners import hedge
from proofs.analysis import mean_between
from proofs.game import B, Game, assume_prior, each_cell, each_round, eta, in_round, j, k, lo, loss
from proofs.symbolic import K, n, t
from proofs.tactics import NAT, Proof, between, function, lemma, sum_below
from proofs.theorems.bayes import w
from proofs.theorems.gap import weights_are_usable
from proofs.theorems.hedge import assume_range, hedge_regret

awake = function("awake", NAT, NAT)


@lemma
def sleeping_hedge_regret(p: Proof) -> None:
    """The same bound holds among sleeping experts, for the regret over the rounds in which j is awake."""
    assume_prior(p)
    p.assume("the rate is positive", eta > 0)
    assume_range(p)
    p.assume("awake is 1, and asleep is 0", each_cell(lambda t, k: between(0, awake(t, k), 1)))
    p.assume("someone awake has weight", each_round(sum_below(K, lambda k: w(t, k) * awake(t, k)) > 0))
    game = Game(p, hedge.Hedge(), awake=lambda k: awake(t, k))
    round = game.round
    dot = game.named("dot_loss", round.dot_loss)
    fed = p.define("fed", lambda t, k: in_round(round.losses, t)(k))
    usable = p.use(weights_are_usable, game.starts, game.updates, loss=fed)
    with p.fix(t, below=n):
        weights = p.at(usable, t)
        mean = p.use(mean_between, weights, n=K, w=round.weights, f=round.expert_losses, x=lo, y=lo + B)
        inside = p.show(between(lo, dot(t), lo + B), mean)
        with p.fix(k, below=K):
            mixed = [
                p.times(p.show(end, inside), share)
                for value, share in ((loss(t, k), awake(t, k)), (dot(t), 1 - awake(t, k)))
                for end in (lo <= value, value <= lo + B)
            ]
            in_range = p.have(
                "a sleeper is fed the dot loss, which is in range", between(lo, fed(t, k), lo + B), *mixed
            )
        same = p.have(
            "that leaves the dot loss as it is", game.ar.mean(round.state, round.losses) == dot(t), weights
        )
    bound = p.use(hedge_regret, game.starts, game.updates, in_range, loss=fed)
    subject = game.subject()
    subject.regret = game.total(awake(t, j) * (round.loss - loss(t, j)))
    p.conclude(game.claim(hedge.HEDGE_REGRET, subject), bound, p.summed(same))


CLAIMS = {"hedge_regret": (sleeping_hedge_regret,)}
