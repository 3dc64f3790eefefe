"""Implementations that are told forecasts and outcomes, written apart from the product."""

import math
from functools import cache

import numpy as np

from tests.oracle.exponential import Base, logsumexp, softmax


def classes_of(forecasts):
    """One row an expert and one column a class."""
    return np.stack([1 - forecasts, forecasts], axis=1) if forecasts.ndim == 1 else forecasts


def losses_of(loss, forecasts, y):
    match loss["name"]:
        case "squared":
            return (forecasts - y) ** 2
        case "absolute" | "zero_one":
            return abs(forecasts - y)
        case "log":
            return -np.log(classes_of(forecasts)[:, y])
        case "brier":
            chances = classes_of(forecasts)
            return ((chances - np.eye(chances.shape[1], dtype=chances.dtype)[y]) ** 2).sum(axis=1)


def slope_of(loss, prediction, y):
    match loss["name"]:
        case "squared":
            return 2 * (prediction - y)
        case "absolute":
            return np.sign(prediction - y)
        case "pinball":
            return np.sign(prediction - y) * (loss["tau"] if prediction < y else 1 - loss["tau"])
        case "percentage":
            return np.sign(prediction - y) / abs(y)


def on_forecasts(learner, *, shows_weights=False, gradient=False):
    """A learner on losses as one that predicts the weighted mean."""

    class Mean(learner):
        def begin(self):
            super().begin()
            if gradient and self.loss["name"] == "squared":
                self.lo, self.hi = self.f(0), 2 * (self.hi - self.lo)

        def predict(self, forecasts, awake=None):
            self.forecasts = self.array(forecasts)
            self.prediction = super().predict(awake) @ self.forecasts
            return (
                {"prediction": self.prediction, "weights": self.played} if shows_weights else self.prediction
            )

        def update(self, y):
            if gradient:
                super().update(slope_of(self.loss, self.prediction, y) * self.forecasts)
            else:
                super().update(losses_of(self.loss, self.forecasts, y))

    return Mean


class Forecaster(Base):
    eta = 1

    def logs(self):
        return np.log(self.prior) - self.eta * self.totals

    def predict(self, forecasts):
        self.forecasts = self.array(forecasts)
        return self.action()

    def update(self, y):
        self.totals += losses_of(self.loss, self.forecasts, y)

    def mix_loss(self, y):
        return (
            logsumexp(self.logs())
            - logsumexp(self.logs() - self.eta * losses_of(self.loss, self.forecasts, y))
        ) / self.eta

    def shown(self, chances):
        return chances[1] if self.forecasts.ndim == 1 else chances


class WeightedMean(Forecaster):
    def action(self):
        return softmax(self.logs()) @ self.forecasts


class BayesInLogs(Forecaster):
    def action(self):
        joint = self.logs()[:, None] + np.log(classes_of(self.forecasts))
        return self.shown(np.exp(np.logaddexp.reduce(joint, axis=0) - logsumexp(self.logs())))


class Substitution(Forecaster):
    def action(self):
        if self.loss["name"] == "squared":
            lo, hi = self.loss["lo"], self.loss["hi"]
            return (lo + hi) / 2 + (self.mix_loss(lo) - self.mix_loss(hi)) / (2 * (hi - lo))
        mixed = np.array([self.mix_loss(y) for y in range(classes_of(self.forecasts).shape[1])])
        if self.loss["name"] == "log":
            return self.shown(softmax(-mixed))
        level = min((2 + np.sort(mixed)[:j].sum()) / j for j in range(1, len(mixed) + 1))
        return self.shown((level - mixed).clip(0) / 2)


class SubstitutionAsARatio(Forecaster):
    def action(self):
        lo, hi, weights = self.loss["lo"], self.loss["hi"], softmax(self.logs())
        at_lo, at_hi = (weights @ np.exp(-self.eta * (self.forecasts - y) ** 2) for y in (lo, hi))
        return (np.log(at_hi / at_lo) / self.eta + hi * hi - lo * lo) / (2 * (hi - lo))


class WeightedMedian(Forecaster):
    def action(self):
        order = np.argsort(self.forecasts)
        reached = np.cumsum(softmax(self.logs())[order]) >= 0.5
        return self.forecasts[order[reached.argmax()]]


class ClippedBayes(WeightedMean):
    def predict(self, forecasts):
        epsilon = np.finfo(self.f).eps
        return super().predict(np.clip(forecasts, epsilon, 1 - epsilon).tolist())


class Counter(Base):
    """The learners that see only the outcomes."""

    def begin(self):
        self.counts = {}

    def predict(self, forecasts):
        self.m = len(forecasts[0]) if isinstance(forecasts[0], list) else 2
        chances = self.chances(np.array([self.counts.get(y, 0) for y in range(self.m)], self.f))
        return chances[1] if self.m == 2 else chances

    def update(self, y):
        self.counts[y] = self.counts.get(y, 0) + 1


class Laplace(Counter):
    start = 1

    def chances(self, counts):
        return (counts + self.start) / (counts.sum() + self.m * self.start)


class LaplaceInLogs(Laplace):
    def chances(self, counts):
        return softmax(np.log(counts + self.start))


class Kt(Laplace):
    start = 0.5


class KtInLogs(LaplaceInLogs):
    start = 0.5


class NmlBySums(Counter):
    """For two classes."""

    def marginal(self, ones, seen):
        n, rest = self.n, self.n - seen
        totals = range(ones, ones + rest + 1)
        return math.fsum(math.comb(rest, j - ones) * (j / n) ** j * (1 - j / n) ** (n - j) for j in totals)

    def chances(self, counts):
        masses = np.array([self.marginal(int(counts[1]) + y, int(counts.sum()) + 1) for y in (0, 1)])
        return masses / masses.sum()


class NmlByRecursion(Counter):
    def chances(self, counts):
        ones, seen = int(counts[1]), int(counts.sum())
        return np.exp(_log_marginals(self.n)[seen + 1][ones : ones + 2] - _log_marginals(self.n)[seen][ones])


@cache
def _log_marginals(n):
    ones = np.arange(n + 1)
    layers = [np.log((ones / n) ** ones * (1 - ones / n) ** (n - ones))]
    for _ in range(n):
        layers.append(np.logaddexp(layers[-1][:-1], layers[-1][1:]))
    return layers[::-1]
