"""Exponentiated gradient: Hedge on the loss's tangent competes with every fixed combination of experts."""

from exactpred.learners import hedge
from proofs.game import Game, W, assume_prior, each_cell, eta, loss
from proofs.kernel import Term
from proofs.symbolic import K, n, t
from proofs.tactics import NAT, Proof, all_below, between, function, implies, lemma, sum_below
from proofs.theorems import mixing
from proofs.theorems.gap import total_mix_loss, weights_are_usable
from proofs.theorems.mixing import divergence, u

low, D = function("low", NAT), function("D", NAT)  # the losses of round t lie in [low(t), low(t) + D(t)]


def assume_combination(p: Proof) -> None:
    p.assume("u is a distribution", all_below(K, lambda k: u(k) >= 0) & (sum_below(K, u) == 1))
    p.assume("on experts of positive prior", all_below(K, lambda k: implies(u(k) > 0, W(k) > 0)))


@lemma
def hedge_regret_to_mixture(p: Proof) -> None:
    """Hedge's dot loss is at most that of any fixed distribution u, plus KL(u, W)/eta + eta*sum(D^2)/8."""
    _, normalised, _ = assume_prior(p)
    p.assume("the rate is positive", eta > 0)
    assume_combination(p)
    p.assume(
        "D bounds each round's spread", each_cell(lambda t, k: between(low(t), loss(t, k), low(t) + D(t)))
    )
    game = Game(p, hedge.Hedge())
    round, usable = game.round, p.use(weights_are_usable)
    dot, mix = game.named("dot_loss", round.dot_loss), game.named("mix_loss", round.mix_loss)
    totals = p.define("L", lambda t, k: sum_below(t, lambda s: loss(s, k)))
    price = p.let("KL", divergence(u, W)) / eta

    def of_u(t: Term) -> Term:
        return sum_below(t, lambda s: sum_below(K, lambda k: u(k) * loss(s, k)))

    with p.fix(t, below=n):
        one_round = {"w": round.weights, "f": round.losses, "lo": low(t), "B": D(t)}
        hoeffding = p.use(mixing.gap_at_most, p.at(usable, t), **one_round)
        gaps = p.have("Hoeffding's lemma", round.dot_gap <= eta * D(t) ** 2 / 8, hoeffding)
    swap = of_u(t) == sum_below(K, lambda k: u(k) * totals(t, k))
    swapped = p.at(p.induct("the two sums may be swapped", t, swap), n)
    variational = p.use(mixing.mix_loss_below_mixture, w=W, f=lambda k: totals(n, k))
    facts = p.use(total_mix_loss), variational, normalised, swapped
    mixed = p.have("the mix losses are near the loss of u", sum_below(n, mix) <= of_u(n) + price, *facts)
    spread = sum_below(n, lambda t: D(t) ** 2)
    p.conclude(sum_below(n, dot) - of_u(n) <= price + eta * spread / 8, mixed, p.summed(gaps))
