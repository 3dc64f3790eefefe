"""Rewriting a polynomial by equations, keeping the multiples of them that the kernel will want."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from proofs.kernel import Term, Theorem, linear
from proofs.kernel.polynomials import Monomial, Polynomial, add, collect, expand, multiply
from proofs.tactics.farkas import as_term


class Rewrite(NamedTuple):
    """The equation `pattern = replacement`. It is derived only if it is used."""

    pattern: Monomial
    replacement: Polynomial
    derive: Callable[[], Theorem]


Trail = list[tuple[Polynomial, Rewrite]]


def rewrite(pattern: Monomial, replacement: Term, derive: Callable[[], Theorem]) -> Rewrite:
    return Rewrite(pattern, expand(replacement), cache(derive))


def certificate(trail: Trail) -> list[tuple[Term, Theorem]]:
    return [(as_term(multiplier), step.derive()) for multiplier, step in trail if multiplier]


class Form(NamedTuple):
    """A term, what it was rewritten to, and by which multiples of which equations."""

    term: Term
    polynomial: Polynomial
    trail: Trail

    def equals(self, other: Term) -> Theorem:
        """`term = other`, for any way of writing the polynomial."""
        return linear(self.term == other, certificate(self.trail))


def quotient(atoms: Monomial, pattern: Monomial) -> Monomial | None:
    """The monomial without the pattern, if it holds the pattern."""
    rest = list(atoms)
    for wanted in pattern:
        place = next((i for i, atom in enumerate(rest) if atom is wanted), None)
        if place is None:
            return None
        del rest[place]
    return tuple(rest)


def divided(polynomial: Polynomial, pattern: Monomial) -> tuple[Polynomial, Polynomial]:
    """Q and R such that the polynomial is Q * pattern + R, with no monomial of R holding the pattern."""
    parts = [(atoms, quotient(atoms, pattern), c) for atoms, c in polynomial.items()]
    times = collect((rest, c) for _, rest, c in parts if rest is not None)
    return times, {atoms: c for atoms, rest, c in parts if rest is None}


def applied(polynomial: Polynomial, step: Rewrite, trail: Trail) -> Polynomial:
    """The polynomial with the pattern replaced once in each monomial. Adds the step to the trail."""
    times, rest = divided(polynomial, step.pattern)
    trail.append((times, step))
    return add(rest, multiply(times, step.replacement))
