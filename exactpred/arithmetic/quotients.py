"""Rational arithmetic alone, which turns a table of forecasts into an exact table of losses."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NoReturn

from flint import fmpq

from exactpred.arithmetic.protocol import Arithmetic, Number, Vector
from exactpred.arithmetic.vectors import Scaled
from exactpred.errors import Undecided


class Quotients(Arithmetic):
    """FLINT's rationals. Whatever may be irrational raises `Undecided`."""

    def number(self, value: Any) -> Number:
        if type(value) is fmpq:
            return value
        return fmpq(value.numerator, value.denominator) if type(value) is Fraction else fmpq(value)

    def sign(self, x: Number) -> int:
        return int(x > 0) - int(x < 0)

    def _irrational(self, x: Number = None) -> NoReturn:
        raise Undecided("the value may be irrational")

    pi = exp = log = sqrt = _irrational

    @property
    def infinity(self) -> Number:
        self._irrational()

    def entries(self, vector: Vector) -> Sequence[Number]:
        if type(vector) is Scaled:
            return [fmpq(top, vector.scale) for top in vector.ints]
        return super().entries(vector)

    def scaled(self, vector: Vector) -> Scaled:
        return Scaled.of_ratios([(int(x.p), int(x.q)) for x in self.entries(vector)])
