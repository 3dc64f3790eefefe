"""Hedge and its relatives in numpy, written apart from the product: right ones first, and then wrong ones.

Each works in the float type `f` throughout.
"""

import numpy as np


def logsumexp(x):
    top = x.max()
    return top + np.log(np.exp(x - top).sum()) if top > -np.inf else top


def softmax(x):
    weights = np.exp(x - x.max())
    return weights / weights.sum()


class Base:
    f = np.float64

    def __init__(self, experts, rounds, loss_range=(0, 1), loss=None, prior=None, **parameters):
        self.K, self.n, self.t, self.loss = experts, rounds, 1, loss
        self.lo, self.hi = self.f(loss_range[0]), self.f(loss_range[1] or 0)
        self.prior = self.array(prior or [1 / experts] * experts)
        for name, value in parameters.items():
            setattr(self, name, self.f(value) if isinstance(value, float) else value)
        self.totals = np.zeros(experts, self.f)
        self.begin()

    def array(self, values):
        return np.array([0 if value is None else value for value in values], self.f)

    def begin(self):
        pass

    def predict(self, awake=None):
        self.awake = np.ones(self.K, bool) if awake is None else np.array(awake)
        self.played = self.weights()
        assert self.played.dtype == self.f
        return self.played

    def update(self, losses):
        self.learn(self.array(losses))
        self.t += 1

    def learn(self, losses):
        self.totals += losses

    @classmethod
    def single(cls):
        return type(cls.__name__, (cls,), {"f": np.float32})


class Totals(Base):
    def weights(self):
        return softmax(np.log(self.prior) - self.eta * self.totals)


class PriorTimesShifted(Base):
    def weights(self):
        weights = self.prior * np.exp(-self.eta * (self.totals - self.totals[self.prior > 0].min()).clip(0))
        return weights * (1 / sum(weights))


class LogWeights(Base):
    def begin(self):
        self.logs = np.log(self.prior)

    def weights(self):
        return np.exp(self.logs - logsumexp(self.logs))

    def learn(self, losses):
        self.logs = self.logs - self.eta * losses


class RenormalisedLogs(LogWeights):
    def weights(self):
        return np.exp(self.logs)

    def learn(self, losses):
        super().learn(losses)
        self.logs -= logsumexp(self.logs)


class Kahan(Totals):
    lost = 0

    def learn(self, losses):
        step = losses - self.lost
        totals = self.totals + step
        self.lost, self.totals = (totals - self.totals) - step, totals


class GainsInBits(Base):
    def weights(self):
        bits = np.log2(self.prior) + self.totals * (self.eta / np.log(self.f(2)))
        weights = np.exp2(bits - bits.max())
        return weights / weights.sum()

    def learn(self, losses):
        self.totals += self.hi - losses


class Regrets(Base):
    """It takes sleepers too."""

    def weights(self):
        scores = np.where(self.awake, np.log(self.prior) + self.eta * self.totals, -np.inf)
        return softmax(scores)

    def learn(self, losses):
        self.totals += self.awake * (self.played @ losses - losses)


HEDGES = [Totals, PriorTimesShifted, LogWeights, RenormalisedLogs, Kahan, GainsInBits, Regrets]


class Anytime(Base):
    def rate(self, t):
        return self.f(self.eta["scale"]) * self.f(t) ** self.f(self.eta["power"])

    def weights(self):
        return softmax(np.log(self.prior) - self.rate(self.t) * self.totals)


class AnytimeRescaled(Anytime):
    def weights(self):
        return softmax(np.log(self.prior) + self.totals)

    def learn(self, losses):
        now, then = self.rate(self.t + 1), self.rate(self.t)
        self.totals = (self.totals * (now / then) if then else self.totals) - now * losses


class Doubling(Base):
    def weights(self):
        epoch = 1 << (self.t.bit_length() - 1)
        if epoch == self.t:
            self.totals[:] = 0
        return softmax(-np.sqrt(8 * np.log(self.f(self.K)) / epoch) / (self.hi - self.lo) * self.totals)


class Leaders(Base):
    ties = "first"

    def scores(self):
        return self.totals

    def weights(self):
        leaders = self.scores() == self.scores().min()
        if self.ties == "first":
            leaders = np.arange(self.K) == leaders.argmax()
        return (leaders / leaders.sum()).astype(self.f)


class Map(Leaders):
    def scores(self):
        return self.totals - np.log(self.prior / self.prior.max()) / self.eta


class ShareWeights(Base):
    """It takes sleepers too, by the formula that has 1 - (1 - alpha)*x."""

    def begin(self):
        self.v = None

    def weights(self):
        awake = self.awake.astype(self.f)
        if self.v is None:
            return awake / awake.sum()
        if self.share == "others":
            return (1 - self.alpha) * self.v + self.alpha * (1 - self.v) / (self.K - 1)
        return awake * ((1 - self.alpha) * self.v + (1 - (1 - self.alpha) * (self.v @ awake)) / awake.sum())

    def learn(self, losses):
        v = self.played * np.exp(-self.eta * (losses - losses[self.awake].min()).clip(0))
        self.v = v / v.sum()


class ShareMatrix(Base):
    """A hidden Markov model, in the log domain."""

    def begin(self):
        self.logs = np.log(self.prior)
        pool = np.ones((self.K, self.K), self.f) - (self.share == "others") * np.eye(self.K, dtype=self.f)
        self.moves = np.log(
            (1 - self.alpha) * np.eye(self.K, dtype=self.f) + self.alpha * pool / pool[0].sum()
        )

    def weights(self):
        return softmax(self.logs)

    def learn(self, losses):
        self.logs = np.logaddexp.reduce(self.moves + (self.logs - self.eta * losses), axis=1)


class SpecialistLogs(LogWeights):
    def weights(self):
        return softmax(np.where(self.awake, self.logs, -np.inf))

    def learn(self, losses):
        after = (self.logs - self.eta * losses)[self.awake]
        self.logs[self.awake] = after - logsumexp(after) + logsumexp(self.logs[self.awake])


class SpecialistTotals(Base):
    """A sleeper is charged the mix loss, times eta."""

    def weights(self):
        return softmax(np.where(self.awake, np.log(self.prior) - self.totals, -np.inf))

    def learn(self, losses):
        logs = (np.log(self.prior) - self.totals)[self.awake]
        mixed = logsumexp(logs) - logsumexp(logs - self.eta * losses[self.awake])
        self.totals += np.where(self.awake, self.eta * losses, mixed)


class Exp3Totals(Base):
    gamma = None

    def weights(self):
        if self.gamma is None:
            return softmax(-self.eta * self.totals)
        return (1 - self.gamma) * softmax(self.gamma / self.K * self.totals) + self.gamma / self.K

    def estimate(self, arm, loss):
        scaled = (self.f(loss) - self.lo) / (self.hi - self.lo)
        return (scaled if self.gamma is None else 1 - scaled) / self.chance(arm)

    def chance(self, arm):
        return self.played[arm]

    def update(self, arm, loss):
        self.totals[arm] += self.estimate(arm, loss)


class Exp3Logs(Exp3Totals):
    def begin(self):
        self.logs = np.log(self.prior)

    def weights(self):
        gamma = self.gamma or 0
        return np.exp(self.logs) * (1 - gamma) + gamma / self.K

    def update(self, arm, loss):
        self.logs[arm] += self.estimate(arm, loss) * (
            -self.eta if self.gamma is None else self.gamma / self.K
        )
        self.logs -= logsumexp(self.logs)


# The wrong ones


class Unshifted(Base):
    def weights(self):
        weights = self.prior * np.exp(-self.eta * self.totals)
        return weights / weights.sum()


class Multiplied(Base):
    def begin(self):
        self.w = self.prior / self.prior.sum()

    def weights(self):
        return self.w

    def factors(self, losses):
        return np.exp(-self.eta * (losses - losses.min()))

    def learn(self, losses):
        w = self.w * self.factors(losses)
        self.w = w / w.sum() if w.sum() else self.w


class UniformOnUnderflow(Base):
    def weights(self):
        weights = self.prior * np.exp(-self.eta * (self.totals - (self.t - 1) * min(self.lo, 0)))
        return weights / weights.sum() if weights.sum() else np.full(self.K, 1 / self.K, self.f)


class Floored(RenormalisedLogs):
    def learn(self, losses):
        super().learn(losses)
        self.logs = np.where(
            self.prior > 0, np.maximum(self.logs, np.log(np.finfo(self.f).tiny) * 0.9), self.logs
        )


class FlooredOnTheWayOut(Totals):
    def weights(self):
        return np.where(self.prior > 0, np.maximum(super().weights(), 1e-25), 0)


class SingleInside(Totals):
    def learn(self, losses):
        self.totals = (self.totals + losses).astype(np.float32).astype(self.f)


class RateOff(Totals):
    def begin(self):
        self.eta = self.f(float(self.eta) * (1 + 1e-6))


class Linear(Multiplied):
    def factors(self, losses):
        return 1 - self.eta * losses


class Gains(Totals):
    def learn(self, losses):
        self.totals -= losses


class IgnoredPrior(Totals):
    def begin(self):
        self.prior[:] = 1


class UnnormalisedStart(Totals):
    def weights(self):
        return super().weights() * (self.K if self.t == 1 else 1)


class NotForOne(Totals):
    def weights(self):
        return super().weights() * np.log(self.f(self.K)) / np.log(self.f(self.K))


class NotForIdentical(Totals):
    def learn(self, losses):
        spread = np.ptp(losses) if self.K > 1 else 1
        self.totals += (losses - losses.min()) / spread * spread


class LateClock(Anytime):
    def rate(self, t):
        return super().rate(t + 1)


class EarlyClock(Anytime):
    def rate(self, t):
        return super().rate(max(t - 1, 1))


class ProductOfFactors(Anytime):
    def weights(self):
        return softmax(np.log(self.prior) - self.totals)

    def learn(self, losses):
        self.totals += self.rate(self.t) * losses


class LastOnATie(Leaders):
    def weights(self):
        return (np.arange(self.K) == self.K - 1 - self.totals[::-1].argmin()).astype(self.f)


class TiedByTolerance(Leaders):
    def scores(self):
        return np.where(self.totals < self.totals.min() + 1e-9, self.totals.min(), self.totals)


class SwappedShares(ShareWeights):
    def begin(self):
        super().begin()
        self.share = "all" if self.share == "others" or self.K == 1 else "others"


class AlwaysToAll(ShareWeights):
    def begin(self):
        super().begin()
        self.share = "all"


class OverTheWeight(Exp3Totals):
    def chance(self, arm):
        return softmax(self.gamma / self.K * self.totals)[arm]


class OverTheRawWeight(Exp3Totals):
    def chance(self, arm):
        return np.exp(-self.eta * (self.totals[arm] - self.totals.min()))


class ExploresOneArm(Exp3Totals):
    def weights(self):
        weights = (1 - self.gamma) * softmax(self.gamma / self.K * self.totals)
        weights[0] += self.gamma
        return weights


class NeverRenormalised(Exp3Totals):
    def weights(self):
        v = np.exp(self.gamma / self.K * self.totals)
        return (1 - self.gamma) * v / v.sum() + self.gamma / self.K
