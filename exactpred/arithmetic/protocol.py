"""The operations that every formula is written in, so that one formula has many readings."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cmp_to_key, reduce
from operator import add, mul, sub
from types import FunctionType
from typing import Any, Self

from exactpred.arithmetic.infinite import Infinite
from exactpred.arithmetic.vectors import LogLosses, Scaled
from exactpred.errors import InputError, shown

Number = Any
"""A number of some arithmetic. It takes `+ - * /` with its own kind and with ints, and nothing else."""

Vector = Any
"""One number for each expert. Only the arithmetic may look inside."""


class Arithmetic:
    """A way to read formulas: as enclosures, exact forms, floats or symbols.

    A kind supplies `number`, `pi`, `sign`, `_exp`, `_log` and `_sqrt`. The rest is defined from those
    here, and overridden only for speed or accuracy. Work with it inside `with arithmetic:`.
    """

    has_symbols = False
    """Whether `symbol` gives a number."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        return None

    # Numbers

    def number(self, value: Any) -> Number:
        """An int or a Fraction as a number of this kind. Such a number is returned as it is."""
        raise NotImplementedError

    def pi(self) -> Number:
        raise NotImplementedError

    def sign(self, x: Number) -> int:
        """-1, 0 or 1, or `Undecided` is raised. Formulas branch with `choose` instead."""
        raise NotImplementedError

    def _exp(self, x: Number) -> Number:
        raise NotImplementedError

    def _log(self, positive: Number) -> Number:
        raise NotImplementedError

    def _sqrt(self, positive: Number) -> Number:
        raise NotImplementedError

    def symbol(self, symbol: Any) -> Number:
        """A sympy symbol as a number, which only the symbolic arithmetic has."""
        raise InputError(f"the symbol {shown(symbol)} has no value; give a number, or play in Symbolic()")

    def export(self, x: Number) -> Any:
        """The number as a user gets it."""
        return x

    @property
    def infinity(self) -> Number:
        return Infinite(1, self)

    def is_infinite(self, x: Number) -> bool:
        return type(x) is Infinite

    def exp(self, x: Number) -> Number:
        if type(x) is Infinite:
            return x if x.sign > 0 else self.number(0)
        return self._exp(self.number(x))

    def log(self, x: Number) -> Number:
        """The natural logarithm, which is -∞ at 0."""
        if not self._is_positive(x, "log"):
            return -self.infinity
        return x if type(x) is Infinite else self._log(self.number(x))

    def sqrt(self, x: Number) -> Number:
        if not self._is_positive(x, "sqrt"):
            return self.number(0)
        return x if type(x) is Infinite else self._sqrt(self.number(x))

    def _is_positive(self, x: Number, function: str) -> bool:
        sign = self.sign(x)
        if sign < 0:
            raise InputError(f"{function} of a negative number is undefined; keep its argument at least 0")
        return sign > 0

    def expm1(self, x: Number) -> Number:
        """`exp(x) - 1`, accurate near 0."""
        return self.exp(x) - 1

    def log1p(self, x: Number) -> Number:
        """`log(1 + x)`, accurate near 0."""
        return self.log(1 + x)

    def power(self, x: Number, exponent: int) -> Number:
        """x to a whole power of at least 0."""
        if exponent <= 1:
            return x if exponent else self.number(1)
        half = self.power(x, exponent // 2)
        return half * half * x if exponent % 2 else half * half

    def divide(self, top: Number, bottom: Number) -> Number:
        """`top / bottom`, for a divisor that a user wrote and that may be 0."""
        if not self.sign(bottom):
            raise InputError("division by zero is undefined; keep the divisor away from 0")
        return self.number(top) / bottom

    def ratio(self, top: Number, bottom: Number) -> Number:
        """`top / bottom`, where 0/0 is 0 and anything else over 0 is infinite."""
        return self.number(top) / bottom if self.sign(bottom) else self.infinity * top

    def choose(self, test: Number, if_positive: Any, otherwise: Any) -> Any:
        """The only branch. Wrap an alternative in `lambda:` if it is undefined where it is not taken."""
        taken = if_positive if self.sign(test) > 0 else otherwise
        return taken() if isinstance(taken, FunctionType) else taken

    def minimum(self, a: Number, b: Number) -> Number:
        if type(a) is Infinite:
            return b if a.sign > 0 else a
        return self.choose(a - b, self.number(b), self.number(a))

    def maximum(self, a: Number, b: Number) -> Number:
        return -self.minimum(-a, -b)

    def abs(self, x: Number) -> Number:
        return self.maximum(x, -x)

    def centre(self, x: Number) -> Number:
        """A number near x, for a formula whose value is the same whichever number it centres on."""
        return self.number(0)

    def narrow(self, function: Callable[["Arithmetic", Number], Number], x: Number) -> Number:
        """`function(ar, x)`. Balls use the mean-value form, so that a recursion in x stays narrow."""
        return function(self, x)

    def is_blurred(self, x: Number) -> bool:
        """Whether cancellation has cost x most of its digits, so that a centred form is worth trying."""
        return False

    # Vectors

    def vector(self, numbers: Iterable[Number]) -> Vector:
        return tuple(map(self.number, numbers))

    def entries(self, vector: Vector) -> Sequence[Number]:
        """The numbers of a vector. A formula that uses this is tied to one number of experts."""
        if type(vector) is Scaled:
            return [self.number(Fraction(int(top), int(vector.scale))) for top in vector.ints]
        if type(vector) is LogLosses:
            return [-self.log(p) for p in self.entries(vector.probabilities)]
        return vector  # type: ignore[no-any-return]

    def entry(self, vector: Vector, k: int) -> Number:
        """Expert k's number, counted from 0."""
        if type(vector) is Scaled:
            return self.entries(Scaled([vector.ints[k]], vector.scale))[0]
        if type(vector) is LogLosses:
            return -self.log(self.entry(vector.probabilities, k))
        return vector[k]

    def full(self, like: Vector, value: int | Fraction) -> Vector:
        """A vector as long as `like`, with one rational throughout."""
        return Scaled([value.numerator] * len(like), value.denominator)

    def map(self, function: Callable[..., Number], *vectors: Vector) -> Vector:
        """`function` of each expert's entries."""
        return self.vector(map(function, *map(self.entries, vectors)))

    def sum(self, vector: Vector) -> Number:
        return reduce(add, self.entries(vector))

    def dot(self, u: Vector, v: Vector) -> Number:
        return self.sum(self.times(u, v))

    def mean(self, weights: Vector, values: Vector) -> Number:
        """The weighted mean. The weights need not add up to 1."""
        return self.dot(weights, values) / self.sum(weights)

    def mixture(self, weights: Vector, classes: Sequence[Vector]) -> tuple[Number, ...]:
        """The weighted mean of each class's probabilities."""
        return tuple([self.mean(weights, probabilities) for probabilities in classes])

    def normalised(self, weights: Vector) -> Vector:
        total = self.sum(weights)
        return self.map(lambda weight: weight / total, weights)

    def times(self, u: Vector, v: Vector) -> Vector:
        if type(u) is Scaled and type(v) is Scaled and self._keeps_exact(u, v):
            return Scaled(list(map(mul, u.ints, v.ints)), u.scale * v.scale)
        return self.map(mul, u, v)

    def add(self, u: Vector, v: Vector) -> Vector:
        if type(u) is Scaled:
            if type(v) is Scaled and (u.scale == v.scale or self._keeps_exact(u, v)):
                return u.plus(v)
            if not any(u.ints):
                return v
        if type(u) is LogLosses and type(v) is LogLosses:
            return LogLosses(self.times(u.probabilities, v.probabilities))
        return self.map(add, u, v)

    def scale(self, factor: Number, vector: Vector) -> Vector:
        return self.map(lambda entry: factor * entry, vector)

    def subtract(self, u: Vector, v: Vector) -> Vector:
        if type(u) is Scaled and type(v) is Scaled:
            return u.plus(Scaled([-top for top in v.ints], v.scale))
        return self.map(sub, u, v)

    def others(self, vector: Vector) -> Vector:
        """For each expert, the sum of all the other entries."""
        total = self.sum(vector)
        return self.map(lambda entry: total - entry, vector)

    def _keeps_exact(self, u: Scaled, v: Scaled) -> bool:
        """Exact entries decide ties, but digits that grow with every round would cost quadratic time."""
        return (u.scale * v.scale).bit_length() + u.ints[0].bit_length() < 1024

    def discount(self, eta: Number, losses: Vector) -> Vector:
        """The vector of `exp(-eta * loss)`."""
        if type(losses) is LogLosses and self._is_one(eta):
            return losses.probabilities
        return self.map(lambda loss: self.exp(-eta * loss), losses)

    def discount_m1(self, eta: Number, losses: Vector) -> Vector:
        """The vector of `expm1(-eta * loss)`."""
        return self.map(lambda loss: self.expm1(-eta * loss), losses)

    def mean_discount(self, weights: Vector, eta: Number, losses: Vector) -> Number:
        """The weighted mean of `exp(-eta * loss)`."""
        return self.mean(weights, self.discount(eta, losses))

    def _is_one(self, x: Number) -> bool:
        return bool(x == 1)

    def tilt(self, weights: Vector, eta: Number, losses: Vector) -> Vector:
        """Weights in proportion to `weights * exp(-eta * losses)`. Floats rescale them against underflow."""
        return self.times(weights, self.discount(eta, losses))

    def least(self, vector: Vector) -> Number:
        if type(vector) is Scaled:
            return self.entry(Scaled([min(vector.ints)], vector.scale), 0)
        if type(vector) is LogLosses:
            return -self.log(self.greatest(vector.probabilities))
        return reduce(self.minimum, self.entries(vector))

    def greatest(self, vector: Vector) -> Number:
        if type(vector) is Scaled:
            return self.entry(Scaled([max(vector.ints)], vector.scale), 0)
        if type(vector) is LogLosses:
            return -self.log(self.least(vector.probabilities))
        return reduce(self.maximum, self.entries(vector))

    def above_least(self, vector: Vector) -> Vector:
        """Each entry less the least one."""
        if type(vector) is Scaled:
            low = min(vector.ints)
            return Scaled([top - low for top in vector.ints], vector.scale)
        if type(vector) is LogLosses and type(p := vector.probabilities) is Scaled and any(p.ints):
            return LogLosses(Scaled(p.ints, max(p.ints)))
        least = self.least(vector)
        return self.map(lambda entry: entry - least, vector)

    def leaders(self, totals: Vector) -> Vector:
        """1 where the entry is least, and 0 elsewhere."""
        if type(totals) is LogLosses:
            p = totals.probabilities
            negated = Scaled([-top for top in p.ints]) if type(p) is Scaled else self.map(lambda x: -x, p)
            return self.leaders(negated)
        if type(totals) is Scaled:
            low = min(totals.ints)
            return Scaled([int(top == low) for top in totals.ints])
        entries = self.entries(totals)
        finite = [k for k, entry in enumerate(entries) if type(entry) is not Infinite or entry.sign < 0]
        best = finite[:1] or list(range(len(entries)))
        for k in finite[1:]:
            order = 0 if entries[k] is entries[best[0]] else self.sign(entries[k] - entries[best[0]])
            if order < 0:
                best = [k]
            elif order == 0:
                best.append(k)
        chosen = set(best)
        return Scaled([int(k in chosen) for k in range(len(entries))])

    def first(self, chosen: Vector) -> Vector:
        """Of a vector of 0 and 1 from `leaders`, only the first 1."""
        first = chosen.ints.index(1)
        return Scaled([int(k == first) for k in range(len(chosen))])

    def ranking(self, vector: Vector) -> list[int]:
        """The experts from the least entry to the greatest."""
        if type(vector) is Scaled:
            return sorted(range(len(vector)), key=vector.ints.__getitem__)
        entries = self.entries(vector)

        def order(j: int, k: int) -> int:
            return self.sign(entries[j] - entries[k])

        return sorted(range(len(entries)), key=cmp_to_key(order))

    def anchor(self, weights: Vector, values: Vector) -> tuple[Number, Vector]:
        """A number c that the formula is free to centre on, and the vector `values - c`.

        Here c is the heaviest expert's value, so that its own offset is exactly 0.
        """
        k = self.heaviest(weights)
        if type(values) is Scaled:
            top = values.ints[k]
            return self.number(top) / values.scale, Scaled([x - top for x in values.ints], values.scale)
        if type(values) is LogLosses and type(p := values.probabilities) is Scaled and p.ints[k]:
            return -self.log(self.number(p.ints[k]) / p.scale), LogLosses(Scaled(p.ints, p.ints[k]))
        entries = self.entries(values)
        c = entries[k]
        return c, self.vector(0 if j == k else entry - c for j, entry in enumerate(entries))

    def centred(self, values: Vector, near: Number) -> tuple[Number, Vector]:
        """A number c that the formula is free to centre on, close to `near`, and the vector `values - c`."""
        c = self.centre(near)
        return c, self.map(lambda value: value - c, values)

    def heaviest(self, weights: Vector) -> int:
        """An expert to centre on. Any will do; only balls gain from the heaviest."""
        return 0
