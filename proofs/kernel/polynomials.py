"""Real terms as expanded polynomials with rational coefficients.

Whatever is not a number, a sum of two terms, a product or a negation is an opaque *atom*. So `x * inv(x)`
is a product of two atoms and not 1, and `exp(x + y)` and `exp(y + x)` are different atoms.
"""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cache
from operator import attrgetter
from types import MappingProxyType

from proofs.kernel.terms import Term, of_sort

Coefficient = int | Fraction
Monomial = tuple[Term, ...]  # atoms in order of rank, each as often as its power
Polynomial = Mapping[Monomial, Coefficient]  # no coefficient is 0

_RANK = attrgetter("rank")


def monomial(atoms: Iterable[Term]) -> Monomial:
    return tuple(sorted(atoms, key=_RANK))


def collect(parts: Iterable[tuple[Monomial, Coefficient]]) -> Polynomial:
    sums: dict[Monomial, Coefficient] = {}
    for atoms, coefficient in parts:
        sums[atoms] = sums[atoms] + coefficient if atoms in sums else coefficient
    return MappingProxyType({atoms: coefficient for atoms, coefficient in sums.items() if coefficient})


def add(*polynomials: Polynomial) -> Polynomial:
    return collect(part for polynomial in polynomials for part in polynomial.items())


def multiply(left: Polynomial, right: Polynomial) -> Polynomial:
    return collect((monomial(m + n), a * b) for m, a in left.items() for n, b in right.items())


@cache
def expand(term: Term) -> Polynomial:
    if term.op == "number":
        return collect([((), term.label.numerator if term.label.denominator == 1 else term.label)])
    if term.op == "+":
        return add(*map(expand, term.args))
    if term.op == "*":
        return multiply(*map(expand, term.args))
    if term.op == "neg":
        return multiply({(): -1}, expand(term.args[0]))
    if term.op == "real" and term.args[0].op == "zero":
        return collect([])
    if term.op == "real" and term.args[0].op == "succ":
        return add(expand(of_sort(term.args[0].args[0], term.sort)), {(): 1})
    return collect([((term,), 1)])


@cache
def slack(comparison: Term) -> Polynomial:
    """The right side of `<`, `<=` or `=`, less the left."""
    left, right = comparison.args
    return expand(right - left)
