"""A formula's first two derivatives, in any arithmetic, and its Taylor series, in balls."""

from collections.abc import Callable
from typing import Any

from flint import arb_series

from exactpred.arithmetic.balls import Balls
from exactpred.arithmetic.infinite import Infinite
from exactpred.arithmetic.protocol import Arithmetic, Number
from exactpred.arithmetic.subtraction import Subtracts
from exactpred.errors import Undecided


class Jet(Subtracts):
    """A value, with its `slope` and its second derivative, the `bend`."""

    __slots__ = ("_ar", "bend", "slope", "value")

    def __init__(self, ar: "Jets", value: Number, slope: Number, bend: Number) -> None:
        self._ar, self.value, self.slope, self.bend = ar, value, slope, bend

    def __neg__(self) -> "Jet":
        return Jet(self._ar, -self.value, -self.slope, -self.bend)

    def __add__(self, other: Any) -> Any:
        if type(b := self._ar.number(other)) is Infinite:
            return b
        return Jet(self._ar, self.value + b.value, self.slope + b.slope, self.bend + b.bend)

    def __mul__(self, other: Any) -> Any:
        if type(b := self._ar.number(other)) is Infinite:
            return b * self
        bend = self.bend * b.value + self.slope * b.slope * 2 + self.value * b.bend
        return Jet(self._ar, self.value * b.value, self.slope * b.value + self.value * b.slope, bend)

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        return self * (1 / self._ar.number(other))

    def __rtruediv__(self, other: Any) -> Any:
        inverse = 1 / self.value
        square = inverse * inverse
        return self.chained(inverse, -square, square * inverse * 2) * other

    def chained(self, value: Number, slope: Number, bend: Number) -> "Jet":
        """A function of this jet, from the function's own derivatives at its value."""
        return Jet(self._ar, value, slope * self.slope, bend * self.slope * self.slope + slope * self.bend)


class Jets(Arithmetic):
    """`may_jump` is set once a formula has branched other than by a minimum, which is continuous."""

    def __init__(self, base: Arithmetic) -> None:
        self._base = base
        self._zero = base.number(0)
        self.may_jump = False

    def variable(self, value: Number) -> Jet:
        return Jet(self, value, self._base.number(1), self._zero)

    def number(self, value: Any) -> Number:
        if type(value) is Jet or type(value) is Infinite:
            return value
        return Jet(self, self._base.number(value), self._zero, self._zero)

    def pi(self) -> Number:
        return self.number(self._base.pi())

    def sign(self, x: Number) -> int:
        if type(x := self.number(x)) is Infinite:
            return x.sign
        sign = self._base.sign(x.value)
        if not sign and (self._base.sign(x.slope) or self._base.sign(x.bend)):
            raise Undecided("the formula may have a kink here")
        return sign

    def choose(self, test: Number, if_positive: Any, otherwise: Any) -> Any:
        self.may_jump = True
        return super().choose(test, if_positive, otherwise)

    def minimum(self, a: Number, b: Number) -> Number:
        return self.number(b if self.sign(a - b) > 0 else a)

    def _exp(self, x: Number) -> Number:
        value = self._base.exp(x.value)
        return x.chained(value, value, value)

    def _log(self, positive: Number) -> Number:
        inverse = 1 / positive.value
        return positive.chained(self._base.log(positive.value), inverse, -inverse * inverse)

    def _sqrt(self, positive: Number) -> Number:
        root, inverse = self._base.sqrt(positive.value), 1 / positive.value
        return positive.chained(root, root * inverse / 2, -root * inverse * inverse / 4)


class Series(Arithmetic):
    """Taylor coefficients, at every point of a ball. Use it inside `with balls:`.

    A branch is taken only if it is taken all over the ball, so that what is expanded is analytic.
    """

    TERMS = 10

    def __init__(self, balls: Balls) -> None:
        self._balls = balls

    def variable(self, ball: Number) -> Number:
        return arb_series([ball, 1], prec=self.TERMS)

    def number(self, value: Any) -> Number:
        if type(value) is arb_series or type(value) is Infinite:
            return value
        return arb_series([self._balls.number(value)], prec=self.TERMS)

    def pi(self) -> Number:
        return self.number(self._balls.pi())

    def sign(self, x: Number) -> int:
        return x.sign if type(x) is Infinite else self._balls.sign(self.number(x)[0])

    _exp: Callable[..., Number] = staticmethod(arb_series.exp)
    _log: Callable[..., Number] = staticmethod(arb_series.log)
    _sqrt: Callable[..., Number] = staticmethod(arb_series.sqrt)
