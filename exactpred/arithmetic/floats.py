"""Floating point, which ranks candidates in a search. It proposes, and never decides."""

import math
from collections.abc import Iterable, Sequence
from operator import mul
from typing import Any

from exactpred.arithmetic.infinite import Infinite
from exactpred.arithmetic.protocol import Arithmetic, Number, Vector
from exactpred.arithmetic.vectors import LogLosses, Scaled

_LARGEST_EXPONENT = 700.0


class Floats(Arithmetic):
    """Python's floats. A vector is any sequence of them."""

    def number(self, value: Any) -> Number:
        try:
            return value if type(value) is Infinite else float(value)
        except OverflowError:  # a product of floats would overflow in silence too
            return math.inf if value > 0 else -math.inf

    def pi(self) -> Number:
        return math.pi

    def sign(self, x: Number) -> int:
        value = float(x)
        return (value > 0) - (value < 0)

    def export(self, x: Number) -> float:
        return float(x)

    def _exp(self, x: Number) -> Number:
        return math.exp(min(x, _LARGEST_EXPONENT))

    def _log(self, positive: Number) -> Number:
        return math.log(positive)

    def _sqrt(self, positive: Number) -> Number:
        return math.sqrt(positive)

    def sqrt(self, x: Number) -> Number:
        return super().sqrt(self.maximum(x, 0.0))  # rounding may take a true 0 below 0

    def expm1(self, x: Number) -> Number:
        return math.expm1(min(float(x), _LARGEST_EXPONENT))

    def log1p(self, x: Number) -> Number:
        return math.log1p(x) if float(x) > -1 else -self.infinity

    def minimum(self, a: Number, b: Number) -> Number:
        return self.number(min(a, b, key=float))

    def vector(self, numbers: Iterable[Number]) -> Vector:
        return tuple(numbers)

    def entries(self, vector: Vector) -> Sequence[Number]:
        if type(vector) is Scaled:
            return [int(top) / int(vector.scale) for top in vector.ints]
        return super().entries(vector)

    def sum(self, vector: Vector) -> Number:
        return sum(self.entries(vector))

    def dot(self, u: Vector, v: Vector) -> Number:
        return sum(map(mul, self.entries(u), self.entries(v)))

    def tilt(self, weights: Vector, eta: Number, losses: Vector) -> Vector:
        if type(losses) is not LogLosses:
            losses = self.above_least(losses)
        tilted = list(map(mul, self.entries(weights), self.entries(self.discount(eta, losses))))
        heaviest = max(tilted)
        return tuple([weight / heaviest for weight in tilted]) if heaviest else weights
