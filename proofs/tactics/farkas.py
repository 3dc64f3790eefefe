"""The search for Farkas certificates. Nothing here is trusted: the kernel checks what it finds."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import reduce
from operator import add as plus
from operator import mul
from typing import NamedTuple

from proofs.kernel import Term, Theorem, linear
from proofs.kernel.polynomials import Coefficient, Monomial, Polynomial, add, multiply, slack
from proofs.kernel.terms import FALSE
from proofs.tactics.logic import by_contradiction
from proofs.tactics.notation import real

Combination = dict[int, Coefficient]


class Row(NamedTuple):
    """The fact `0 < slack`, `0 <= slack` or `0 = slack`. It is derived only if it is used."""

    slack: Polynomial
    kind: str
    derive: Callable[[], Theorem]


def row_of(fact: Theorem) -> Row:
    return Row(slack(fact.conclusion), fact.conclusion.op, lambda: fact)


def scaled(polynomial: Polynomial, factor: Coefficient) -> Polynomial:
    return {atoms: factor * coefficient for atoms, coefficient in polynomial.items()}


def as_term(polynomial: Polynomial) -> Term:
    """The one term that stands for this polynomial."""
    parts = sorted(polynomial.items(), key=lambda part: [atom.rank for atom in part[0]])
    products = [reduce(mul, atoms if atoms and c == 1 else (real(c), *atoms)) for atoms, c in parts]
    return reduce(plus, products) if products else real(0)


def atoms_of(polynomials: Iterable[Polynomial]) -> dict[Term, None]:
    return dict.fromkeys(atom for polynomial in polynomials for atoms in polynomial for atom in atoms)


class Reading:
    """How polynomials are compared. This one takes them as they are; `Normaliser` knows laws."""

    def simplified(self, polynomials: list[Polynomial]) -> list[Polynomial]:
        """Polynomials that satisfy the same linear relations, and perhaps more."""
        return polynomials

    def vanishing(self, polynomial: Polynomial) -> list[tuple[Term, Theorem]]:
        """Multiples of equations whose slacks add up to a polynomial that simplifies to zero."""
        return []


def combine(goal: Term, rows: Sequence[Row], reading: Reading) -> Theorem | None:
    """The goal as a sum of multiples of the rows. An equation is sought from equations alone."""
    wanted: Polynomial = {} if goal is FALSE else slack(goal)
    if goal.op == "=":
        rows = [row for row in rows if row.kind == "="]
    constant: Polynomial = {} if goal.op == "=" else {(): 1}
    # The last two are the goal's negation and 0 < 1.
    kinds = [*(row.kind for row in rows), "<" if goal.op in ("<=", "=") else "<=", "<" if constant else "<="]
    slacks = reading.simplified([*(row.slack for row in rows), scaled(wanted, -1), constant])
    found = contradiction(slacks, kinds)
    if found is None:
        return None
    share = found.pop(len(rows), 0)
    target, wanted, share = (goal, wanted, share) if share else (FALSE, {}, 1)
    spare = Fraction(found.pop(len(rows) + 1, 0), share)
    used = [(real(Fraction(c, share)), rows[i].derive()) for i, c in sorted(found.items())]
    rest = add(wanted, {(): -spare}, *(multiply({(): -c.label}, slack(f.conclusion)) for c, f in used))
    derived = linear(target, used + reading.vanishing(rest))
    return derived if target is goal else by_contradiction(goal, derived)


def contradiction(slacks: Sequence[Polynomial], kinds: Sequence[str]) -> Combination | None:
    """Multiples of the slacks that add up to zero, none of an inequality negative, a strict one positive."""
    equations = _usable(slacks, kinds)
    used = {i for equation in equations for i in equation} | {i for i, s in enumerate(slacks) if not s}
    objective: Combination = {i: 1 for i in used if kinds[i] == "<"}
    if not objective:
        return None
    # Each equation says that a monomial cancels. Solve it for one multiple, that of an equation if any.
    solved: dict[int, Combination] = {}
    for equation in sorted(equations, key=len):
        for i in [i for i in equation if i in solved]:
            _eliminate(equation, i, solved[i])
        if equation:
            _pivot(solved, objective, equation, min(equation, key=lambda i: (kinds[i] != "=", i)))
    # The simplex method, by Bland's rule, from the solution 0: a certificate is an unbounded ray.
    while rising := [i for i, gain in objective.items() if gain > 0]:
        entering = min(rising)
        blocking = [i for i, row in solved.items() if kinds[i] != "=" and row.get(entering, 0) < 0]
        if not blocking:
            return {entering: 1} | {i: row[entering] for i, row in solved.items() if entering in row}
        leaving = min(blocking)
        _pivot(solved, objective, solved.pop(leaving) | {leaving: -1}, entering)
    return None


def _usable(slacks: Sequence[Polynomial], kinds: Sequence[str]) -> list[Combination]:
    """For each monomial its coefficients by row, without the rows that hold one that nothing cancels."""
    columns: dict[Monomial, Combination] = defaultdict(dict)
    for i, polynomial in enumerate(slacks):
        for atoms, coefficient in polynomial.items():
            columns[atoms][i] = coefficient
    waiting = list(columns)
    while waiting:
        column = columns[waiting.pop()]
        one_sided = all(kinds[i] != "=" for i in column) and len({c > 0 for c in column.values()}) == 1
        if len(column) == 1 or one_sided:
            for i in list(column):
                for atoms in slacks[i]:
                    del columns[atoms][i]
                    waiting.append(atoms)
    return [column for column in columns.values() if column]


def _pivot(
    solved: dict[int, Combination], objective: Combination, equation: Combination, unknown: int
) -> None:
    lead = equation.pop(unknown)
    value = {i: -c * lead if lead in (1, -1) else Fraction(-c, lead) for i, c in equation.items()}
    for row in (*solved.values(), objective):
        if unknown in row:
            _eliminate(row, unknown, value)
    solved[unknown] = value


def _eliminate(row: Combination, unknown: int, value: Combination) -> None:
    factor = row.pop(unknown)
    for i, coefficient in value.items():
        if entry := row.get(i, 0) + factor * coefficient:
            row[i] = entry
        else:
            del row[i]
