"""The learners that tune themselves, each in two ways, written apart from the product."""

import numpy as np

from tests.oracle.exponential import Base, logsumexp, softmax


class AdaHedgeByTotals(Base):
    """The mix loss of a round is the rise in the mix loss of the totals."""

    delta = 0

    def mix(self, delta, totals):
        least = totals.min()
        if delta > 0 and self.K > 1:
            eta = np.log(self.f(self.K)) / delta
            weights = np.exp(-eta * (totals - least))
            return weights / weights.sum(), least - np.log(weights.sum() / self.K) / eta
        weights = (totals == least).astype(self.f)
        return weights / weights.sum(), least

    def weights(self):
        return self.mix(self.delta, self.totals)[0]

    def gap(self, delta, losses):
        rise = self.mix(delta, self.totals + losses)[1] - self.mix(delta, self.totals)[1]
        return max(self.played @ losses - rise, 0)

    def learn(self, losses):
        self.delta += self.gap(self.delta, losses)
        self.totals += losses


class AdaHedgeByRounds(AdaHedgeByTotals):
    def gap(self, delta, losses):
        behind = self.totals - self.totals.min()
        if delta > 0 and self.K > 1:
            eta = np.log(self.f(self.K)) / delta
            mixed = (logsumexp(-eta * behind) - logsumexp(-eta * (behind + losses))) / eta
        else:
            mixed = (behind + losses).min()
        return max(self.played @ losses - mixed, 0)


class Flips:
    flopping, flip, flop = False, 0, 0

    @property
    def delta(self):
        return self.flop if self.flopping else 0

    def learn(self, losses):
        gap = self.gap(self.delta, losses)
        if self.flopping:
            self.flop += gap
            self.flopping = not self.flop > self.alpha * self.flip
        else:
            self.flip += gap
            self.flopping = self.flip > self.phi / self.alpha * self.flop
        self.totals += losses


class FlipFlopByTotals(Flips, AdaHedgeByTotals):
    pass


class FlipFlopByRounds(Flips, AdaHedgeByRounds):
    pass


class SecondOrder(Base):
    """`totals` are the regrets."""

    def __init__(self, experts, rounds, loss_range, loss=None, **parameters):
        self.squares = np.zeros(experts, self.f)
        super().__init__(experts, rounds, loss_range, loss, **parameters)

    def regrets(self, losses):
        scaled = (losses - self.lo) / (self.hi - self.lo)
        return self.awake * (self.played @ scaled - scaled)

    def learn(self, losses):
        regrets = self.regrets(losses)
        self.before(regrets)
        self.totals += regrets
        self.squares += regrets * regrets

    def before(self, regrets):
        pass

    def weights(self):
        weights = self.awake * self.masses()
        weights = weights if weights.sum() else self.awake.astype(self.f)
        return weights / weights.sum()


class ScaledLate:
    def regrets(self, losses):
        return self.awake * ((self.played * losses).sum() - losses) * (1 / (self.hi - self.lo))


class Squint(SecondOrder):
    def masses(self):
        etas = self.f(0.5) ** np.arange(1, self.rates + 1, dtype=self.f)[:, None]
        return self.prior * (etas * np.exp(etas * self.totals - etas**2 * self.squares)).sum(axis=0)


class SquintInLogs(ScaledLate, SecondOrder):
    def begin(self):
        self.etas = self.f(0.5) ** np.arange(1, self.rates + 1, dtype=self.f)[:, None]
        self.logs = np.log(self.etas) + np.log(self.prior)

    def before(self, regrets):
        self.logs += self.etas * regrets * (1 - self.etas * regrets)

    def masses(self):
        return softmax(np.logaddexp.reduce(self.logs, axis=0))


class MlProd(SecondOrder):
    def begin(self):
        self.v = self.prior.copy()

    def etas(self, squares):
        return np.minimum(0.5, np.sqrt(np.log(self.f(max(self.K, 2))) / (1 + squares)))

    def before(self, regrets):
        old, new = self.etas(self.squares), self.etas(self.squares + regrets**2)
        self.v = (self.v * (1 + old * regrets)) ** (new / old)

    def masses(self):
        return self.etas(self.squares) * self.v


class MlProdInLogs(ScaledLate, MlProd):
    def begin(self):
        self.logs = np.log(self.prior)

    def before(self, regrets):
        old, new = self.etas(self.squares), self.etas(self.squares + regrets**2)
        self.logs = new / old * (self.logs + np.log1p(old * regrets))

    def masses(self):
        return softmax(np.log(self.etas(self.squares)) + self.logs)


class MlPoly(SecondOrder):
    def begin(self):
        self.floor = self.f(self.variant == "paper")
        if self.variant == "opera":
            self.lo, self.hi = self.f(0), self.f(1)

    def before(self, regrets):
        self.floor = self.floor if self.variant == "paper" else max(self.floor, (regrets**2).max())

    def masses(self):
        return np.where(self.totals > 0, self.totals / (self.floor + self.squares), 0)


class MlPolyByRates(ScaledLate, MlPoly):
    """It keeps the rates, and the two totals of which the regret is the difference."""

    def begin(self):
        super().begin()
        self.own, self.theirs = np.zeros(self.K, self.f), np.zeros(self.K, self.f)

    def learn(self, losses):
        super().learn(losses)
        self.own += self.awake * (self.played @ losses)
        self.theirs += self.awake * losses

    def masses(self):
        regrets = (self.own - self.theirs).clip(0)
        return regrets * (1 / (self.floor + self.squares)) if self.floor else 0 * regrets


class Boa(SecondOrder):
    def begin(self):
        self.scores = np.zeros(self.K, self.f)

    def etas(self):
        rates = np.minimum(0.5, np.sqrt(-np.log(self.prior) / self.squares))
        return np.where((self.squares > 0) & (self.prior < 1), rates, 0.5)

    def before(self, regrets):
        self.scores += regrets - self.etas() * regrets**2

    def masses(self):
        return self.prior * self.etas() * np.exp(self.etas() * self.scores)


class BoaInLogs(ScaledLate, Boa):
    def masses(self):
        return softmax(np.log(self.prior * self.etas()) + self.etas() * self.scores)


# The wrong ones


class RenormalisedProd(MlProd):
    def before(self, regrets):
        super().before(regrets)
        self.v /= self.v.sum()


class BoaWithTheNewRate(Boa):
    def before(self, regrets):
        self.squares += regrets**2
        super().before(regrets)
        self.squares -= regrets**2


class SquintWithoutTheRate(Squint):
    def masses(self):
        etas = self.f(0.5) ** np.arange(1, self.rates + 1, dtype=self.f)[:, None]
        return self.prior * np.exp(etas * self.totals - etas**2 * self.squares).sum(axis=0)


class PolyThatChargesSleepers(MlPoly):
    def regrets(self, losses):
        return self.played @ losses - losses
