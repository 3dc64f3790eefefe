"""Bayes under log loss, and the telescoping argument that every later bound reuses."""

from collections.abc import Callable

from exactpred.learners import bayes
from exactpred.losses.log import Log
from proofs.analysis import log_monotone, term_below_sum
from proofs.game import Game, W, assume_prior, each_cell, j
from proofs.kernel import Term, Theorem
from proofs.symbolic import K, n, t
from proofs.tactics import NAT, Proof, all_below, function, lemma, log, real, sum_below

w = function("w", NAT, NAT)  # the weights before round t, not normalised
P = function("P", NAT, NAT)  # the probability that expert k gave to the outcome of round t
other = function("other", NAT, NAT)  # and to any other outcome
likelihood = function("likelihood", NAT, NAT)


def mass(t: Term | int) -> Term:
    return sum_below(K, lambda k: w(t, k))


def _assume_forecasts(p: Proof) -> tuple[Theorem, ...]:
    return (
        p.assume("no probability is negative", each_cell(lambda t, k: P(t, k) >= 0)),
        p.assume("j never rules out what happens", all_below(n, lambda t: P(t, j) > 0)),
    )


def _assume_multiplied(p: Proof) -> tuple[Theorem, ...]:
    return (
        p.assume("no prior weight is negative", all_below(K, lambda k: W(k) >= 0)),
        p.assume("j is an expert of positive prior", (j < K) & (W(j) > 0)),
        *_assume_forecasts(p),
        p.assume("the weights start at the prior", all_below(K, lambda k: w(0, k) == W(k))),
        p.assume("each round multiplies them", each_cell(lambda t, k: w(t + 1, k) == w(t, k) * P(t, k))),
    )


def _alive(t: Term) -> Term:
    return all_below(K, lambda k: w(t, k) >= 0) & (w(t, j) > 0)


@lemma
def weights_stay_positive(p: Proof) -> None:
    """Multiplied weights never turn negative, and j keeps a positive one."""
    given = _assume_multiplied(p)
    alive = p.induct("round by round", t, _alive(t), *given, up_to=n)
    p.conclude(alive.conclusion, alive)


@lemma
def telescoping(p: Proof) -> None:
    """The log losses of the mixtures add up to the fall in the log of the total weight."""
    *_, starts, updates = _assume_multiplied(p)
    alive = p.use(weights_stay_positive)
    mixture = p.define("mixture", lambda t: sum_below(K, lambda k: w(t, k) * P(t, k)) / mass(t))
    with p.fix(t, below=n):
        now, update = p.at(alive, t), p.at(updates, t)
        ratio = p.have("a ratio of totals", log(mixture(t)) == log(mass(t + 1)) - log(mass(t)), now, update)
        grows = p.show(log(w(t + 1, j)) == log(w(t, j)) + log(P(t, j)), now, update)
    totals = sum_below(t, lambda s: log(mixture(s))) == log(mass(t)) - log(sum_below(K, W))
    totals_cancel = p.induct("the totals cancel", t, totals, ratio, starts, up_to=n)
    of_j = log(w(t, j)) == log(W(j)) + sum_below(t, lambda s: log(P(s, j)))
    weight_of_j = p.induct("the weight of j records its loss", t, of_j, grows, starts, up_to=n)
    ends = p.at(totals_cancel, n), p.at(weight_of_j, n), p.at(alive, n)
    p.conclude(ends[0].conclusion & ends[1].conclusion & _alive(n), *ends)


@lemma
def posterior_at_most_one(p: Proof) -> None:
    """No weight is above the total."""
    p.assume("j is an expert", j < K)
    p.assume("its weight is positive, and none is negative", _alive(n))
    part = p.use(term_below_sum, f=lambda k: w(n, k), n=K)
    p.conclude(log(w(n, j)) <= log(mass(n)), p.use(log_monotone, part, x=w(n, j), y=mass(n)))


def _bayes(p: Proof) -> tuple[Game, Callable[..., Term]]:
    """Bayes's code on a sequence. In each round the outcome that happened is called class 0."""
    forecasts = (lambda k: P(t, k), lambda k: other(t, k))
    game = Game(p, bayes.Bayes(), loss=Log(), eta=real(1), forecasts=forecasts, outcome=0)
    return game, game.named("bayes_loss", game.round.loss)


@lemma
def bayes_telescoping(p: Proof) -> None:
    """Bayes loses -log of the prior mixture of the likelihoods. Its regret to j is log(posterior/prior)."""
    _, normalised, _ = assume_prior(p)
    _assume_forecasts(p)
    empty = p.assume("a likelihood starts at 1", all_below(K, lambda k: likelihood(0, k) == 1))
    product = p.assume(
        "and is the product of the probabilities",
        each_cell(lambda t, k: likelihood(t + 1, k) == likelihood(t, k) * P(t, k)),
    )
    game, own = _bayes(p)
    posterior = p.let("posterior", game.ar.normalised(game.state(n))(j))
    cancelled = p.use(telescoping, game.starts, game.updates)
    total = p.have("the losses telescope", sum_below(n, own) == -log(mass(n)), cancelled, normalised)
    weighted = all_below(K, lambda k: w(t, k) == W(k) * likelihood(t, k))
    facts = game.starts, game.updates, empty, product
    weights = p.induct("a weight is prior times likelihood", t, weighted, *facts, up_to=n)
    evidence = sum_below(K, lambda k: W(k) * likelihood(n, k))
    mixture = p.have(
        "so the loss is that of the mixture",
        sum_below(n, own) == -log(evidence),
        total,
        p.congruent(log, p.summed(p.at(weights, n))),
    )
    p.conclude(mixture.conclusion & (game.regret() == log(posterior / W(j))), mixture, total, cancelled)


@lemma
def bayes_bound(p: Proof) -> None:
    """Bayes's regret to j is at most -log W(j). Other experts may give the outcome probability 0."""
    _, normalised, _ = assume_prior(p)
    _assume_forecasts(p)
    game, _ = _bayes(p)
    cancelled = p.use(telescoping, game.starts, game.updates)
    exact = log(w(n, j)) - log(mass(n)) - log(W(j))
    regret = p.have("the losses telescope", game.regret() == exact, cancelled, normalised)
    at_most_one = p.have(
        "a posterior is at most 1", log(w(n, j)) <= log(mass(n)), p.use(posterior_at_most_one, cancelled)
    )
    p.conclude(game.claim(bayes.BAYES_BOUND), regret, at_most_one)


@lemma
def mixture_bound(p: Proof) -> None:
    """The mixture of any K experts loses at most -log W(j) more than j, whatever the prior adds up to.

    So the first K of countably many experts already give the bound: the others only add to the mixture.
    """
    p.assume("no prior weight is negative", all_below(K, lambda k: W(k) >= 0))
    p.assume("no likelihood is negative", all_below(K, lambda k: likelihood(n, k) >= 0))
    p.assume("j has a positive prior and likelihood", (j < K) & (W(j) > 0) & (likelihood(n, j) > 0))
    part = p.use(posterior_at_most_one, w=lambda t, k: W(k) * likelihood(t, k))
    p.conclude(
        -log(sum_below(K, lambda k: W(k) * likelihood(n, k))) <= -log(likelihood(n, j)) - log(W(j)), part
    )


@lemma
def two_forecasters_one_bit(p: Proof) -> None:
    """With two forecasters and a uniform prior, Bayes's regret is at most log 2 nats, which is 1 bit."""
    two = p.assume("there are two forecasters", K == 2)
    uniform = p.assume("the prior is uniform", all_below(K, lambda k: W(k) == 1 / K))
    p.assume("j is one of them", j < K)
    _assume_forecasts(p)
    game, _ = _bayes(p)
    p.conclude(game.regret() <= log(2), p.use(bayes_bound, uniform), uniform, two)


@lemma
def log_loss_mixable(p: Proof) -> None:
    """In every round Bayes loses exactly the mix loss at eta = 1."""
    game, own = _bayes(p)
    mix = game.named("mix_loss", game.round.mix_loss)
    equal = p.have("both are -log of the mixture", all_below(n, lambda t: own(t) == mix(t)))
    p.conclude(equal.conclusion & game.claim(bayes.LOG_LOSS_MIXABLE), equal)


CLAIMS = {
    "bayes_telescoping": (bayes_telescoping,),
    "bayes_bound": (bayes_bound, mixture_bound),
    "two_forecasters_one_bit": (two_forecasters_one_bit,),
    "log_loss_mixable": (log_loss_mixable,),
}
