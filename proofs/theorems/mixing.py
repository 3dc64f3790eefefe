"""Facts about the product's mix loss in a single round, for any weights."""

from exactpred.arithmetic.protocol import Vector
from exactpred.losses import mixing
from proofs.analysis import exp_convex, exp_monotone, hoeffding, jensen_exp, log_monotone, term_below_sum
from proofs.game import B, eta, j, k, lo
from proofs.kernel import Term
from proofs.symbolic import K, Terms
from proofs.tactics import NAT, Proof, all_below, between, exp, function, lemma, log, reals, sum_below

w, f, g = (function(name, NAT) for name in "wfg")
a, c, slower = reals("a c slower")


def assume_weights(p: Proof) -> Terms:
    p.assume("the rate is positive", eta > 0)
    p.assume("no weight is negative", all_below(K, lambda k: w(k) >= 0))
    p.assume("the weights have a positive total", sum_below(K, w) > 0)
    return Terms(p)


def mix(ar: Terms, losses: Vector, rate: Term = eta) -> Term:
    value: Term = mixing.mix_loss(ar, rate, w, losses)
    return value


@lemma
def gap_nonnegative(p: Proof) -> None:
    """The mix loss is at most the dot loss."""
    ar = assume_weights(p)
    jensen = p.use(jensen_exp, n=K, f=lambda k: -eta * f(k))
    below, above = jensen.conclusion.args
    p.conclude(mix(ar, f) <= ar.mean(w, f), p.use(log_monotone, jensen, x=below, y=above))


@lemma
def gap_at_most(p: Proof) -> None:
    """For losses in a range of width B, the dot loss is at most eta*B^2/8 above the mix loss."""
    ar = assume_weights(p)
    p.assume("the range has a width", B > 0)
    p.assume("the losses lie in it", all_below(K, lambda k: between(lo, f(k), lo + B)))
    p.conclude(ar.mean(w, f) - mix(ar, f) <= eta * B**2 / 8, p.use(hoeffding, n=K, a=lo, c=B, s=-eta))


@lemma
def centred_gap_is_the_gap(p: Proof) -> None:
    """The centred form of the gap, which `verify` falls back on, is the gap, whatever it is centred on."""
    ar = assume_weights(p)
    p.conclude(mixing.centred_dot_gap(ar, eta, w, f) == ar.mean(w, f) - mix(ar, f))


@lemma
def mix_loss_monotone(p: Proof) -> None:
    """If no expert loses more than c more, the mix loss is at most c more."""
    ar = assume_weights(p)
    order = p.assume("no expert loses more than c more", all_below(K, lambda k: f(k) <= g(k) + c))
    with p.fix(k, below=K):
        discounts = p.use(exp_monotone, p.times(p.at(order, k), eta), x=-eta * (g(k) + c), y=-eta * f(k))
        termwise = p.show(w(k) * exp(-eta * (g(k) + c)) <= w(k) * exp(-eta * f(k)), p.times(discounts, w(k)))
    totals = p.summed(termwise)
    below, above = totals.conclusion.args
    p.conclude(mix(ar, f) <= mix(ar, g) + c, p.use(log_monotone, totals, x=below, y=above))


@lemma
def mix_loss_near_each(p: Proof) -> None:
    """The mix loss is at most the loss of j, plus log(1/its share of the weight)/eta."""
    ar = assume_weights(p)
    p.assume("j is an expert of positive weight", (j < K) & (w(j) > 0))
    part = p.use(term_below_sum, n=K, f=ar.tilt(w, eta, f))
    below, above = part.conclusion.args
    p.conclude(
        mix(ar, f) <= f(j) - log(w(j) / sum_below(K, w)) / eta, p.use(log_monotone, part, x=below, y=above)
    )


@lemma
def below_mix_loss(p: Proof) -> None:
    """A loss a is at most the mix loss if exp(eta*(a - loss)) has a mean of at most 1."""
    ar = assume_weights(p)
    moment = sum_below(K, lambda k: w(k) * exp(eta * (a - f(k))))
    p.assume("the mean is at most 1", moment <= sum_below(K, w))
    p.conclude(a <= mix(ar, f), p.use(log_monotone, x=moment, y=sum_below(K, w)))


@lemma
def mix_loss_falls_with_rate(p: Proof) -> None:
    """A lower rate has no lower mix loss."""
    ar = assume_weights(p)
    p.assume("the other rate is positive and no higher", (slower > 0) & (slower <= eta))
    m, share = p.let("m", mix(ar, f)), slower / eta
    with p.fix(k, below=K):
        convex = p.use(exp_convex, q=share, x=0, y=eta * (m - f(k)))
        chord = p.have(
            "exp lies below its chord",
            w(k) * exp(slower * (m - f(k))) <= w(k) * (1 - share + share * exp(eta * (m - f(k)))),
            p.times(convex, w(k)),
        )
    p.conclude(m <= mix(ar, f, slower), p.use(below_mix_loss, p.summed(chord), a=m, eta=slower))
