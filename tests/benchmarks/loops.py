"""The plain loops that the product is measured against. None of them checks anything."""

import csv
import math

import mpmath


def float_hedge(rows, eta):
    totals, loss = [0.0] * len(rows[0]), 0.0
    for row in rows:
        low = min(totals)
        raw = [math.exp(eta * (low - x)) for x in totals]
        loss += sum(a * b for a, b in zip(raw, row)) / sum(raw)
        totals = [a + b for a, b in zip(totals, row)]
    return loss


def river_hedge(rows, eta):
    """river's experts are models, so each is one that reads its own cell, which is also its loss."""
    from river import base, ensemble, optim

    class Column(base.Regressor):
        def __init__(self, k):
            self.k = k

        def learn_one(self, x, y):
            pass

        def predict_one(self, x):
            return x[self.k]

    experts = [Column(k) for k in range(len(rows[0]))]
    model = ensemble.EWARegressor(experts, loss=optim.losses.Absolute(), learning_rate=eta)
    loss = 0.0
    for row in rows:
        loss += model.predict_one(row)
        model.learn_one(row, 0.0)
    return loss


def mpmath_hedge(rows, rate):
    totals, loss = [mpmath.mpf(0)] * len(rows[0]), 0
    for t, row in enumerate(rows, start=1):
        eta, low = rate(t), min(totals)
        raw = [mpmath.exp(eta * (low - x)) for x in totals]
        loss += sum(a * b for a, b in zip(raw, row)) / sum(raw)
        totals = [a + b for a, b in zip(totals, row)]
    return loss


def mpmath_hedge_from_file(path, rate):
    with open(path, newline="") as file:
        _, *rows = csv.reader(file)
    return mpmath_hedge([[mpmath.mpf(cell) for cell in row] for row in rows], rate)


def mpmath_bayes(rows, outcomes):
    weights, loss = [mpmath.mpf(1) / len(rows[0])] * len(rows[0]), 0
    for row, outcome in zip(rows, outcomes):
        joint = [w * (p if outcome else 1 - p) for w, p in zip(weights, row)]
        total = sum(joint)
        loss -= mpmath.log(total)
        weights = [w / total for w in joint]
    return loss


def mpmath_aggregating(rows, outcomes):
    """Squared loss on [0, 1], at eta = 2."""
    weights, loss = [mpmath.mpf(1) / len(rows[0])] * len(rows[0]), 0
    for row, outcome in zip(rows, outcomes):
        at_0, at_1 = (sum(w * mpmath.exp(-2 * (y - x) ** 2) for w, x in zip(weights, row)) for y in (0, 1))
        loss += (outcome - (1 + mpmath.log(at_1 / at_0) / 2) / 2) ** 2
        raw = [w * mpmath.exp(-2 * (outcome - x) ** 2) for w, x in zip(weights, row)]
        total = sum(raw)
        weights = [w / total for w in raw]
    return loss


def mpmath_fixed_share(rows, eta, alpha):
    experts = len(rows[0])
    weights, loss = [mpmath.mpf(1) / experts] * experts, 0
    for row in rows:
        loss += sum(w * x for w, x in zip(weights, row))
        raw = [w * mpmath.exp(-eta * x) for w, x in zip(weights, row)]
        keep, share = (1 - alpha) / sum(raw), alpha / experts
        weights = [keep * w + share for w in raw]
    return loss
