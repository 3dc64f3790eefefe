"""Ball arithmetic, through Arb: every result encloses the true value. This is the working path."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import reduce
from itertools import accumulate
from operator import add, mul
from threading import RLock
from typing import Any, Self

from flint import arb, ctx, fmpq

from exactpred.arithmetic.calculus.duals import mean_value_form
from exactpred.arithmetic.infinite import Infinite
from exactpred.arithmetic.protocol import Arithmetic, Number, Vector
from exactpred.arithmetic.vectors import LogLosses, Scaled
from exactpred.errors import Undecided

_PRECISION_LOCK = RLock()  # FLINT's precision is global to the process
_ZERO = arb(0)
_HALF = arb(1) / 2
_ONE = arb(1)
_MEMO_ENTRIES = 1 << 15
_MEMO_USES = 5  # a rate that changes with every round is used less often
_MEMO_SCALE = 1 << 20  # over a larger denominator, losses hardly repeat


class BallVector(list[Any]):
    """Balls, with their total, which is found at most once."""

    total: Any = None
    has_twins = False
    """Whether some entries are one and the same ball, which is the only way that balls can show a tie."""


def _keeping_twins(function: Callable[..., Any], *vectors: Sequence[Any]) -> BallVector:
    """`function` of each expert's entries. Experts whose entries are the same objects get the same object."""
    keys = list(zip(*[map(id, vector) for vector in vectors]))
    results = {key: function(*entries) for key, entries in dict(zip(keys, zip(*vectors))).items()}
    vector = BallVector(map(results.__getitem__, keys))
    vector.has_twins = len(results) < len(vector)
    return vector


class _Memo(dict[int, arb]):
    """`function(factor * i)` by the whole number i."""

    def __init__(self, function: Callable[[arb], arb], factor: arb) -> None:
        self.function = function
        self.factor = factor

    def __missing__(self, key: int) -> arb:
        if len(self) > _MEMO_ENTRIES:
            self.clear()
        value = self[key] = self.function(self.factor * key)
        return value


class Balls(Arithmetic):
    """Enclosures with midpoints of `bits` bits. A ball of radius 0 is an exact number."""

    def __init__(self, bits: int = 128) -> None:
        self.bits = bits
        self._outer_bits: list[int] = []
        self._eta: Any = None
        self._eta_uses = 0
        self._exp_memos: dict[int, _Memo] = {}  # at that rate, by the losses' denominator
        self._expm1_memos: dict[int, _Memo] = {}
        # A round's mix loss and the next weights need the same factors, and the same product.
        self._last_discount: tuple[Any, Any, Any] = (None, None, None)
        self._last_product: tuple[Any, Any, Any] = (None, None, None)
        self._last_tilt: tuple[Any, Any, Any, Any] = (None, None, None, None)
        self._last_mixture: tuple[Any, Any, Any] = (None, None, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Balls, (self.bits,)

    def __enter__(self) -> Self:
        _PRECISION_LOCK.acquire()
        self._outer_bits.append(ctx.prec)
        ctx.prec = self.bits
        return self

    def __exit__(self, *error: object) -> None:
        ctx.prec = self._outer_bits.pop()
        _PRECISION_LOCK.release()

    def number(self, value: Any) -> Number:
        kind = type(value)
        if kind is arb or kind is Infinite:
            return value
        if kind is int:
            return arb(value) if value else _ZERO
        if kind is Fraction:
            return arb(fmpq(value.numerator, value.denominator))
        if isinstance(value, float):
            raise TypeError(f"the float {value!r} is not exact; write a Fraction or a quotient of ints")
        return arb(value)

    def pi(self) -> Number:
        return arb.pi()

    def sign(self, x: Number) -> int:
        if type(x) is Infinite:
            return x.sign
        ball = x if type(x) is arb else self.number(x)
        if ball > _ZERO:
            return 1
        if ball < _ZERO:
            return -1
        if ball.is_zero():
            return 0
        raise Undecided(f"a ball of {self.bits} bits cannot tell the value from 0")

    def export(self, x: Number) -> Any:
        from exactpred.arithmetic.real import Real

        return Real.of_number(self, x)

    def _exp(self, x: Number) -> Number:
        return x.exp()

    def _log(self, positive: Number) -> Number:
        return positive.log()

    def _sqrt(self, positive: Number) -> Number:
        return positive.sqrt()

    def log(self, x: Number) -> Number:
        return x.log() if type(x) is arb and x > _ZERO else super().log(x)

    def expm1(self, x: Number) -> Number:
        return x.expm1() if type(x) is arb else super().expm1(x)

    def log1p(self, x: Number) -> Number:
        return x.log1p() if type(x) is arb and x > -1 else super().log1p(x)

    def minimum(self, a: Number, b: Number) -> Number:
        if type(a) is Infinite or type(b) is Infinite:
            return super().minimum(a, b)
        a, b = self.number(a), self.number(b)
        # Arb's own `min` rounds even where one ball lies wholly below the other.
        return a if a is b or a <= b else b if b <= a else a.min(b)

    def centre(self, x: Number) -> Number:
        return x.mid() if type(x) is arb and x.is_finite() else _ZERO

    def narrow(self, function: Callable[[Arithmetic, Number], Number], x: Number) -> Number:
        return mean_value_form(self, function, x) if type(x) is arb else function(self, x)

    def is_blurred(self, x: Number) -> bool:
        return type(x) is arb and 2 * x.rel_accuracy_bits() < self.bits

    def _is_one(self, x: Number) -> bool:
        return bool(x == _ONE)  # true of balls only if both are exact

    def vector(self, numbers: Iterable[Number]) -> Vector:
        return BallVector([x if type(x) is arb else self.number(x) for x in numbers])

    def entries(self, vector: Vector) -> Sequence[Number]:
        kind = type(vector)
        if kind is not Scaled and kind is not LogLosses:
            return vector  # type: ignore[no-any-return]
        if vector.memo is None or vector.memo[0] != self.bits:
            if kind is Scaled:
                scale = arb(vector.scale)
                vector.memo = self.bits, BallVector([top / scale for top in vector.ints])
            else:
                vector.memo = self.bits, BallVector(super().entries(vector))
        return vector.memo[1]  # type: ignore[no-any-return]

    def sum(self, vector: Vector) -> Number:
        if type(vector) is BallVector:
            if vector.total is None:
                vector.total = reduce(add, vector)
            return vector.total
        if type(vector) is Scaled:
            return arb(sum(vector.ints)) / vector.scale
        return super().sum(vector)

    def dot(self, u: Vector, v: Vector) -> Number:
        if type(v) is Scaled:
            if type(u) is Scaled:
                return arb(sum(map(mul, u.ints, v.ints))) / (u.scale * v.scale)
            return reduce(add, map(mul, self.entries(u), v.ints)) / v.scale
        return self.sum(self.times(u, v))

    def mean(self, weights: Vector, values: Vector) -> Number:
        if type(weights) is not BallVector:
            return self.dot(weights, values) / self.sum(weights)
        total = weights.total
        if total is None:
            total = weights.total = reduce(add, weights)
        if type(values) is Scaled:
            products = map(mul, weights, values.ints)
            return sum(products, next(products)) / (total * values.scale)
        if type(values) is not BallVector:
            return self.dot(weights, values) / total
        product = BallVector(map(mul, weights, values))
        product.total = sum(product, _ZERO)
        self._last_product = weights, values, product
        return product.total / total

    def mixture(self, weights: Vector, classes: Sequence[Vector]) -> tuple[Number, ...]:
        if type(weights) is not BallVector or type(classes[0]) is not Scaled:
            return super().mixture(weights, classes)
        total, means, products = self.sum(weights), [], []
        for probabilities in classes:
            product = BallVector(map(mul, weights, probabilities.ints))
            product.total = reduce(add, product)
            means.append(product.total / (total * probabilities.scale))
            products.append(product)
        self._last_mixture = weights, classes, products
        return tuple(means)

    def times(self, u: Vector, v: Vector) -> Vector:
        if type(u) is BallVector and type(v) is BallVector:
            last_u, last_v, product = self._last_product
            if v is not last_v or u is not last_u:
                product = BallVector(map(mul, u, v))
                self._last_product = u, v, product
            return product
        if type(u) is Scaled and type(v) is Scaled:
            return super().times(u, v)
        return BallVector(map(mul, self.entries(u), self.entries(v)))

    def discount(self, eta: Number, losses: Vector) -> Vector:
        last_eta, last_losses, factors = self._last_discount
        if losses is not last_losses or eta is not last_eta:
            if type(losses) is Scaled:
                factors = self._of_scaled(arb.exp, eta, losses)
            else:
                factors = super().discount(eta, losses)
            self._last_discount = eta, losses, factors
        return factors

    def mean_discount(self, weights: Vector, eta: Number, losses: Vector) -> Number:
        if eta is self._eta and type(losses) is Scaled and type(weights) is BallVector:
            memo, total = self._exp_memos.get(losses.scale), weights.total
            if memo is not None and total is not None:
                product = BallVector(map(mul, weights, map(memo.__getitem__, losses.ints)))
                product.total = tilted = sum(product, _ZERO)
                self._last_tilt = weights, eta, losses, product
                return tilted / total
        return super().mean_discount(weights, eta, losses)

    def discount_m1(self, eta: Number, losses: Vector) -> Vector:
        if type(losses) is Scaled:
            return self._of_scaled(arb.expm1, eta, losses)
        return super().discount_m1(eta, losses)

    def _of_scaled(self, function: Callable[[arb], arb], eta: Number, losses: Scaled) -> Vector:
        scale = losses.scale
        if eta is not self._eta:
            self._eta, self._eta_uses, self._exp_memos, self._expm1_memos = eta, 0, {}, {}
        memos = self._exp_memos if function is arb.exp else self._expm1_memos
        memo = memos.get(scale)
        if memo is None:
            self._eta_uses += 1
            if self._eta_uses < _MEMO_USES or scale > _MEMO_SCALE:
                return BallVector(map(function, map((-self.number(eta) / scale).__mul__, losses.ints)))
            if len(memos) > 16:
                memos.clear()
            memo = memos[scale] = _Memo(function, -self.number(eta) / scale)
        return BallVector(map(memo.__getitem__, losses.ints))

    def tilt(self, weights: Vector, eta: Number, losses: Vector) -> Vector:
        last_weights, last_eta, last_losses, product = self._last_tilt
        if weights is last_weights and losses is last_losses and eta is last_eta:
            return product
        factors = self.discount(eta, losses)
        if type(factors) is Scaled:  # its denominator is common to all
            last_weights, classes, products = self._last_mixture
            if weights is last_weights and factors in classes:
                return products[classes.index(factors)]
            return BallVector(map(mul, self.entries(weights), factors.ints))
        return self.times(weights, factors)

    def others(self, vector: Vector) -> Vector:
        entries = self.entries(vector)  # those before plus those after: a difference would double the errors
        after = list(accumulate(entries[:0:-1], initial=_ZERO))
        return BallVector(map(add, accumulate(entries[:-1], initial=_ZERO), reversed(after)))

    def scale(self, factor: Number, vector: Vector) -> Vector:
        if type(vector) is not Scaled or type(factor) is not arb:
            return super().scale(factor, vector)
        unit = factor / vector.scale
        products = {top: unit * top for top in vector.ints}
        scaled = BallVector(map(products.__getitem__, vector.ints))
        scaled.has_twins = len(products) < len(scaled)
        return scaled

    def add(self, u: Vector, v: Vector) -> Vector:
        if type(u) is BallVector and type(v) is BallVector:
            return _keeping_twins(add, u, v) if u.has_twins and v.has_twins else BallVector(map(add, u, v))
        return super().add(u, v)

    def above_least(self, vector: Vector) -> Vector:
        if type(vector) is not BallVector or type(least := self.least(vector)) is not arb:
            return super().above_least(vector)

        def excess(entry: Number) -> Number:
            return _ZERO if entry is least else entry - least  # `least` picks an entry, where it is certain

        return _keeping_twins(excess, vector) if vector.has_twins else BallVector(map(excess, vector))

    def centred(self, values: Vector, near: Number) -> tuple[Number, Vector]:
        if type(values) is not Scaled or type(near) is not arb or not near.rad() < _ONE:
            return super().centred(values, near)
        # On the nearest entry, so that the offsets stay exact, and are 0 for all experts who agree with it.
        mantissa, exponent = map(int, (near * values.scale + _HALF).mid().man_exp())
        target = mantissa << exponent if exponent >= 0 else mantissa >> -exponent
        offsets = [top - target for top in values.ints]
        shift = min(offsets, key=abs)
        return arb(target + shift) / values.scale, Scaled([x - shift for x in offsets], values.scale)

    def heaviest(self, weights: Vector) -> int:
        sizes = weights.ints if type(weights) is Scaled else list(map(arb.mid, weights))
        return max(range(len(sizes)), key=sizes.__getitem__)
