"""AdaHedge: its mix losses exceed the best total by no more than its own gap, so its regret is two gaps."""

from types import SimpleNamespace

from exactpred.arithmetic.protocol import Vector
from exactpred.learners import adahedge
from exactpred.losses.mixing import mix_loss
from proofs.analysis import log_increasing
from proofs.game import Game, j, k, loss
from proofs.kernel import Term, Theorem
from proofs.symbolic import K, n, t
from proofs.tactics import Proof, all_below, either, implies, lemma, log, real, sum_below
from proofs.tactics.logic import half
from proofs.theorems import mixing


def _ones(_: Term) -> Term:
    return real(1)


class _AdaHedge:
    """The terms of the argument. Its two kinds of round are shown inside `with p.fix(t, below=n)`."""

    def __init__(self, p: Proof) -> None:
        self.p, self.game = p, Game(p, adahedge.AdaHedge(), names="L Delta")
        self.ar, self.round = self.game.ar, self.game.round
        self.dot = self.game.named("dot_loss", self.round.dot_loss)
        self.rate = p.define("eta", lambda t: log(K) / self.delta(t))
        self.mixed = p.define("M", lambda t: sum_below(t, self.dot) - self.delta(t))
        p.define("potential", lambda t: self.potential(self.rate(t), t))
        self.invariant = p.define("invariant", self._invariant)

    def totals(self, t: Term) -> Vector:
        return self.game.state(t)[0]

    def delta(self, t: Term) -> Term:
        return real(self.game.state(t)[1])

    def potential(self, rate: Term, t: Term) -> Term:
        """The mix loss of the totals before round t, under equal weights."""
        return real(mix_loss(self.ar, rate, _ones, self.totals(t)))

    def below_potential(self, t: Term) -> Term:
        return self.mixed(t) <= self.potential(self.rate(t), t)

    def below_totals(self, t: Term) -> Term:
        return all_below(K, lambda k: self.mixed(t) <= self.totals(t)(k))

    def _invariant(self, t: Term) -> Term:
        """The mix losses so far, M, are at most the mix loss of the totals at the present rate."""
        delta = self.delta(t)
        return (
            (delta >= 0)
            & implies(delta > 0, self.below_potential(t))
            & implies(delta <= 0, self.below_totals(t))
        )

    def _played(self) -> tuple[Theorem, Theorem, Theorem]:
        """The weights, the next totals and the next Delta, once the sign of Delta is supposed."""
        p, update = self.p, self.p.at(self.game.updates, t)
        with p.fix(k, below=K):
            weights = p.note(_taken(p, self.ar.definition(self.round.weights(k))))
        later, grown = half(update, 0), half(update, 1)
        chosen = _taken(p, self.ar.definition(self.round.next_state[1]))
        return (
            p.current(weights),
            later,
            p.show(self.delta(t + 1) == chosen.conclusion.args[1], grown, chosen),
        )

    def at_a_finite_rate(self, so_far: Theorem) -> Theorem:
        p, rate, delta, after = self.p, self.rate(t), self.delta(t), self.delta(t + 1)
        weights, later, grown = self._played()
        rise = self.potential(rate, t + 1) - self.potential(rate, t)
        gap = p.have(
            "Delta grows by the dot loss less the mix loss",
            after == delta + self.dot(t) - rise,
            weights,
            later,
            grown,
        )
        jensen = p.use(
            mixing.gap_nonnegative, eta=rate, w=self.ar.discount(rate, self.totals(t)), f=self.round.losses
        )
        rises = p.have(
            "which is not negative", delta <= after, p.show(rise <= self.dot(t), jensen, weights, later), gap
        )
        p.show(after > 0, rises)
        lower = p.times(rises, log(K) / delta / after)
        slower = p.use(
            mixing.mix_loss_falls_with_rate,
            lower,
            eta=rate,
            slower=self.rate(t + 1),
            w=_ones,
            f=self.totals(t + 1),
        )
        before, bound = p.show(self.below_potential(t), so_far), self.below_potential(t + 1)
        return p.show(
            self.invariant(t + 1), p.have("and the next rate is no higher", bound, before, gap, slower)
        )

    def following_the_leaders(self, so_far: Theorem) -> Theorem:
        p, ar, delta, after = self.p, self.ar, self.delta(t), self.delta(t + 1)
        weights, later, grown = self._played()
        totals, next_totals = self.totals(t), self.round.next_state[0]
        least, next_least, leaders = ar.least(totals), ar.least(next_totals), ar.leaders(totals)
        leader, next_leader = ar.leader(totals), ar.leader(next_totals)
        p.show(leader < K, ar.definition(leader))
        with p.fix(k, below=K):
            cases = *ar.cases(leaders(k)), ar.definition(leader)
            p.have("it plays some experts", leaders(k) >= 0, *cases)
            only = p.have(
                "all of them leaders",
                leaders(k) * totals(k) == leaders(k) * least,
                *cases,
                p.show(least <= totals(k), cases[-1]),
                either(totals(k) <= least),
            )
            behind = p.have(
                "no total is below the least", next_totals(k) - next_least >= 0, ar.definition(next_leader)
            )
        p.show(leaders(leader) > 0, *ar.cases(leaders(leader)))
        gap = p.have(
            "the mix loss is the rise in the least total",
            after == delta + self.dot(t) - (next_least - least),
            weights,
            grown,
            p.summed(only),
        )
        fallen = p.show(ar.mean(leaders, ar.above_least(next_totals)) >= 0)
        before = p.at(p.show(self.below_totals(t), so_far), leader)
        below = p.have(
            "so M stays below every total",
            self.below_totals(t + 1),
            before,
            gap,
            behind,
            later,
        )
        with p.suppose(after > 0):
            finite = p.use(
                mixing.mix_loss_at_least,
                below,
                eta=self.rate(t + 1),
                w=_ones,
                f=self.totals(t + 1),
                a=self.mixed(t + 1),
            )
        return p.show(self.invariant(t + 1), grown, fallen, finite, below)


def _taken(p: Proof, definition: Theorem) -> Theorem:
    """The side of a choice whose condition is known."""
    return next(
        p.at(side)
        for side in (half(definition, 0), half(definition, 1))
        if p.scope.show(side.conclusion.args[0])
    )


@lemma
def adahedge_regret(p: Proof) -> None:
    """On any real losses, AdaHedge's regret to every expert j is at most 2*Delta."""
    p.assume("there are at least two experts, and j is one", (K >= 2) & (j < K))
    p.show(log(K) > 0, p.use(log_increasing, x=1, y=K))
    ada = _AdaHedge(p)
    game, delta = ada.game, ada.delta(n)
    with p.fix(t, below=n), p.suppose(ada.invariant(t)) as so_far:
        with p.suppose(ada.delta(t) > 0):
            finite = ada.at_a_finite_rate(so_far)
        with p.suppose(ada.delta(t) <= 0):
            infinite = ada.following_the_leaders(so_far)
        onward = p.show(ada.invariant(t + 1), either(ada.delta(t) > 0), finite, infinite)
    mixed = p.at(
        p.induct("M is at most the totals' mix loss", t, ada.invariant(t), game.starts, onward, up_to=n), n
    )
    summed = ada.totals(t)(j) == sum_below(t, lambda s: loss(s, j))
    recorded = p.at(p.induct("the state holds the totals", t, summed, game.starts, game.updates, up_to=n), n)
    with p.suppose(delta > 0):
        near = p.use(mixing.mix_loss_near_each, eta=ada.rate(n), w=_ones, f=ada.totals(n))
    priced = p.have(
        "which is within Delta of the total of j",
        ada.mixed(n) <= ada.totals(n)(j) + delta,
        either(delta > 0),
        mixed,
        near,
    )
    ledger = SimpleNamespace(regret=game.regret(), state=game.state(n))
    p.conclude(game.claim(adahedge.ADAHEDGE_REGRET, ledger), priced, recorded)


CLAIMS = {"adahedge_regret": (adahedge_regret,)}
