"""The irrational building blocks of exact forms, and their enclosures."""

from enum import Enum, auto
from fractions import Fraction
from typing import Any

from flint import arb, ctx, fmpq

Power = int | Fraction
Monomial = tuple[tuple["Atom", Power], ...]
"""Atoms to nonzero powers, oldest first. Only a positive atom has a fractional power."""

Terms = dict[Monomial, fmpq]
"""A sum of monomials with nonzero rational coefficients."""


class Kind(Enum):
    WHOLE = auto()  # a whole number above 1, kept at a power between 0 and 1
    EXP = auto()  # exp of a monomial
    LOG = auto()  # log of a positive atom
    LOG_RATIO = auto()  # log of a positive rational, left unfactored
    SUM = auto()  # terms with a positive total, divided by the largest of them
    PI = auto()
    UNKNOWN = auto()  # a real number, of which at most an enclosure is known


class Atom:
    """One real number. An `Exact` arithmetic makes each once, so atoms are compared by identity."""

    __slots__ = ("_balls", "_exponents", "age", "argument", "depth", "kind", "positive")

    def __init__(self, kind: Kind, argument: Any, *, positive: bool, age: int, depth: int) -> None:
        self.kind = kind
        self.argument = argument
        self.positive = positive
        self.age = age
        self.depth = depth
        self._balls: dict[int, arb] = {}
        self._exponents: dict[int, arb] = {}

    def ball(self) -> arb:
        """An enclosure at FLINT's present precision."""
        if ctx.prec not in self._balls:
            self._balls[ctx.prec] = self._enclose()
        return self._balls[ctx.prec]

    def exponent(self) -> arb:
        """An enclosure of an EXP's argument. Without the memo, nested exponentials cost exponential time."""
        if ctx.prec not in self._exponents:
            self._exponents[ctx.prec] = monomial_ball(self.argument)
        return self._exponents[ctx.prec]

    def _enclose(self) -> arb:
        argument = self.argument
        match self.kind:
            case Kind.WHOLE:
                return arb(argument)
            case Kind.EXP:
                return self.exponent().exp()
            case Kind.LOG if argument.kind is Kind.SUM:
                return terms_ball(plus(argument.argument, {(): fmpq(-1)})).log1p()
            case Kind.LOG:
                return argument.ball().log()  # type: ignore[no-any-return]
            case Kind.LOG_RATIO:
                return arb(argument - 1).log1p() if 2 * argument > 1 else arb(argument).log()
            case Kind.SUM:
                return terms_ball(argument)
            case Kind.PI:
                return arb.pi()
            case Kind.UNKNOWN:
                return arb.nan() if argument is None else argument


def monomial_ball(monomial: Monomial) -> arb:
    product = arb(1)
    for atom, power in monomial:
        if power == 1:
            product *= atom.ball()
            continue
        exponent = arb(fmpq(power.numerator, power.denominator))
        if atom.kind is Kind.EXP:
            product *= (exponent * atom.exponent()).exp()
        else:
            product *= atom.ball() ** exponent
    return product


def terms_ball(terms: Terms) -> arb:
    return sum((arb(coefficient) * monomial_ball(m) for m, coefficient in terms.items()), arb(0))


def add_term(terms: Terms, monomial: Monomial, coefficient: fmpq) -> None:
    total = terms[monomial] + coefficient if monomial in terms else coefficient
    if total:
        terms[monomial] = total
    else:
        terms.pop(monomial, None)


def plus(first: Terms, second: Terms) -> Terms:
    if len(first) < len(second):
        first, second = second, first
    terms = dict(first)
    for monomial, coefficient in second.items():
        add_term(terms, monomial, coefficient)
    return terms


def is_positive(monomial: Monomial) -> bool:
    return all(atom.positive for atom, _ in monomial)


def evident_sign(terms: Terms) -> int | None:
    """The sign, where every term has the same one by construction."""
    if not all(map(is_positive, terms)):
        return None
    signs = {1 if coefficient > 0 else -1 for coefficient in terms.values()}
    return None if len(signs) > 1 else sum(signs)
