"""Absolute loss."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactpred.arithmetic.protocol import Arithmetic, Number, Vector
from exactpred.losses.base import IntervalLoss


@dataclass(frozen=True)
class Absolute(IntervalLoss):
    """`abs(y - a)` for y and a in [lo, hi]. It is not mixable at any rate."""

    name = "absolute"

    lo: Any = None
    hi: Any = None

    def value(self, ar: Arithmetic, action: Number, outcome: Number) -> Number:
        return ar.abs(outcome - action)

    @property
    def span(self) -> tuple[Fraction, Fraction]:
        return Fraction(0), self.width

    @property
    def gradient_width(self) -> Fraction:
        return self.width

    def best_action(self, ar: Arithmetic, weights: Vector, forecasts: Vector) -> Number:
        return weighted_quantile(ar, weights, forecasts, Fraction(1, 2))

    def linearised(self, ar: Arithmetic, action: Number, forecasts: Vector, outcome: Number) -> Vector:
        slope = ar.choose(action - outcome, 1, 0) - ar.choose(outcome - action, 1, 0)
        return ar.times(ar.full(forecasts, slope), forecasts)


def weighted_quantile(ar: Arithmetic, weights: Vector, values: Vector, level: Fraction) -> Number:
    """The least value at which the weight up to it reaches the share `level`."""
    *order, last = ar.ranking(values)
    missing = ar.number(level) * ar.sum(weights)
    for k in order:
        missing = missing - ar.entry(weights, k)
        if ar.choose(missing, False, True):
            return ar.entry(values, k)
    return ar.entry(values, last)
