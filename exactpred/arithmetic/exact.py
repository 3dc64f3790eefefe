"""The arithmetic of exact forms, which gives exact values and proves ties."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from operator import mul
from typing import Any, Self

from flint import arb, fmpq

from exactpred import limits
from exactpred.arithmetic.algebra.atoms import Kind, Terms, evident_sign, terms_ball
from exactpred.arithmetic.algebra.cancelling import Quotient, cancellations
from exactpred.arithmetic.algebra.forms import ONE, Algebra
from exactpred.arithmetic.balls import Balls
from exactpred.arithmetic.infinite import Infinite
from exactpred.arithmetic.protocol import Arithmetic, Number, Vector
from exactpred.arithmetic.subtraction import Subtracts
from exactpred.arithmetic.vectors import Scaled
from exactpred.errors import InputError, Undecided


class Form(Subtracts):
    """A number of an `Exact` arithmetic."""

    __slots__ = ("_ar", "terms")

    def __init__(self, terms: Terms, ar: "Exact") -> None:
        self.terms = terms
        self._ar = ar

    def rational(self) -> Fraction | None:
        """The value, where it is a rational as it stands."""
        if any(self.terms):
            return None
        value = self.terms.get((), fmpq(0))
        return Fraction(int(value.p), int(value.q))

    def __neg__(self) -> "Form":
        return Form({monomial: -coefficient for monomial, coefficient in self.terms.items()}, self._ar)

    def __add__(self, other: Any) -> Any:
        if type(other) is Infinite:
            return other
        return Form(self._ar.algebra.plus(self.terms, self._ar.number(other).terms), self._ar)

    def __mul__(self, other: Any) -> Any:
        if type(other) is Infinite:
            return other * self
        return Form(self._ar.algebra.times(self.terms, self._ar.number(other).terms), self._ar)

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        return self * (1 / self._ar.number(other))

    def __rtruediv__(self, other: Any) -> Any:
        sign = self._ar.sign(self)
        if not sign:
            raise InputError("division by zero is undefined; keep the divisor away from 0")
        return Form(self._ar.algebra.inverse(self.terms, sign), self._ar) * other


class FormVector(tuple[Any, ...]):
    """A vector of an `Exact` arithmetic, which can be told from a learner's own tuples."""


class Exact(Arithmetic):
    """Rationals, and sums of products of `exp`, `log` and `sqrt`. Results are `Real`s.

    Exact values can grow without end, so one computation may take `budget` steps of a few microseconds,
    and then raises `Undecided`.
    """

    def __init__(self, budget: int = 20_000_000) -> None:
        self.budget = budget
        self.algebra = Algebra(budget)
        self._unknowns = 0
        self._balls = Balls()  # its lock guards FLINT's precision while this arithmetic is at work
        self._depth = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Exact, (self.budget,)

    def __enter__(self) -> Self:
        self._balls.__enter__()
        if not self._depth:
            self.algebra.refill()
        self._depth += 1
        return self

    def __exit__(self, *error: object) -> None:
        self._depth -= 1
        self._balls.__exit__()

    def number(self, value: Any) -> Number:
        if type(value) is Form or type(value) is Infinite:
            return value
        if isinstance(value, float):
            raise TypeError(f"the float {value!r} is not exact; write a Fraction or a quotient of ints")
        return self._quotient(value.numerator, value.denominator)

    def _quotient(self, top: Any, bottom: Any) -> Form:
        self.algebra.spend(1, top.bit_length() + bottom.bit_length())
        return Form({(): fmpq(top, bottom)} if top else {}, self)

    def unknown(self, ball: arb | None = None) -> Form:
        """A new real number that lies in `ball`; without one, any positive number."""
        if ball is not None and ball.is_exact() and ball.is_finite() and abs(ball.man_exp()[1]) < 1 << 16:
            return self.number(ball.fmpq())  # type: ignore[no-any-return]
        positive = ball is None or ball > 0
        self._unknowns += 1
        atom = self.algebra.atom(Kind.UNKNOWN, ball, self._unknowns, positive=positive)
        return Form({((atom, 1),): fmpq(1)}, self)

    def pi(self) -> Number:
        return Form({((self.algebra.atom(Kind.PI, None, None, positive=True), 1),): fmpq(1)}, self)

    def _exp(self, x: Number) -> Number:
        return Form(self.algebra.exp(x.terms), self)

    def _log(self, positive: Number) -> Number:
        return Form(self.algebra.log(positive.terms), self)

    def _sqrt(self, positive: Number) -> Number:
        return Form(self.algebra.sqrt(positive.terms), self)

    def _is_one(self, x: Number) -> bool:
        return bool(self.number(x).terms == ONE)

    def export(self, x: Number) -> Any:
        from exactpred.arithmetic.real import Real

        return Real.of_number(self, x)

    def sign(self, x: Number) -> int:
        if type(x) is Infinite:
            return x.sign
        terms = self.number(x).terms
        self.algebra.spend(len(terms) // 4)
        sign = evident_sign(terms)
        return self._balls.sign(self.enclose(x, 1)) if sign is None else sign

    def enclose(self, x: Form, accuracy: int) -> arb:
        """A ball around x, right to `accuracy` bits if that can be had. It is exactly 0 only if x is."""
        bits = max(128, accuracy + 64)
        quotient: Quotient = x.terms, ONE
        ball = arb.nan()
        with suppress(Undecided):  # out of budget: the last ball still encloses x
            for quotient in cancellations(self.algebra, x.terms):
                ball = self._ball(quotient, bits)
                if ball.rel_accuracy_bits() >= accuracy:
                    return ball
        self.algebra.spend(0)
        with suppress(Undecided):
            while ball.rel_accuracy_bits() < accuracy and (bits := 2 * bits) <= limits.PRECISION_BITS:
                wider, ball = ball, self._ball(quotient, bits)
                if self._unknowns and bits > 1024 and not 2 * ball.rad() < wider.rad():
                    break  # the width is an unknown's, not rounding
        return ball

    def _ball(self, quotient: Quotient, bits: int) -> arb:
        top, bottom = quotient
        self.algebra.spend(len(top) * (1 + (bits / 600) ** 1.5))
        with Balls(bits):
            return terms_ball(top) / terms_ball(bottom) if top else arb(0)

    def vector(self, numbers: Iterable[Number]) -> Vector:
        return FormVector(map(self.number, numbers))

    def entries(self, vector: Vector) -> Sequence[Number]:
        if type(vector) is Scaled:
            return [self._quotient(top, vector.scale) for top in vector.ints]
        return super().entries(vector)

    def sum(self, vector: Vector) -> Number:
        if type(vector) is Scaled:
            return self._quotient(sum(vector.ints), vector.scale)
        entries = self.entries(vector)
        if any(type(entry) is Infinite for entry in entries):
            return super().sum(entries)
        return Form(self.algebra.total(entry.terms for entry in entries), self)

    def normalised(self, weights: Vector) -> Vector:
        inverse = 1 / self.sum(weights)
        return self.map(lambda weight: weight * inverse, weights)

    def dot(self, u: Vector, v: Vector) -> Number:
        if type(u) is Scaled and type(v) is Scaled:
            return self._quotient(sum(map(mul, u.ints, v.ints)), u.scale * v.scale)
        return super().dot(u, v)

    def _keeps_exact(self, u: Scaled, v: Scaled) -> bool:
        # Unreduced integers: reducing each entry would cost a gcd a round.
        self.algebra.spend(1 + len(u) * (u.scale.bit_length() + v.scale.bit_length()) // 20_000)
        return True
