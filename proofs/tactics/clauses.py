"""Quantified and conditional facts, taken apart so that their instances can be found by matching."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from proofs.kernel import Term, Theorem, modus_ponens, specialise
from proofs.kernel.polynomials import slack
from proofs.kernel.rules import COMPARISONS
from proofs.kernel.terms import Symbol, body_at
from proofs.tactics.farkas import atoms_of
from proofs.tactics.logic import half
from proofs.tactics.notation import match, replaced

Path = tuple[
    Term | int | None, ...
]  # a variable to specialise, a side of a conjunction, or None for a premise


class Clause(NamedTuple):
    """One comparison inside a fact, and the way to it."""

    path: Path
    variables: frozenset[Symbol]
    comparison: Term
    triggers: tuple[Term, ...]  # its atoms that mention all the variables

    def matches(self, atoms: Iterable[Term]) -> Iterator[dict[Term, Term]]:
        """Values of the variables at which the comparison speaks of one of these atoms."""
        for atom in atoms:
            for trigger in self.triggers:
                if trigger.op == atom.op and (values := match(trigger, atom, self.variables)) is not None:
                    yield values

    def at(self, values: Mapping[Term, Term]) -> Term:
        return _replaced(self.comparison, frozenset(values.items()))

    def instance(
        self, fact: Theorem, values: Mapping[Term, Term], prove: Callable[[Term], Theorem | None]
    ) -> Theorem | None:
        """The comparison at these values, if `prove` can supply the premises on the way."""
        for step in self.path:
            if isinstance(step, Term):
                fact = specialise(fact, values[step])
            elif step is not None:
                fact = half(fact, step)
            elif premise := prove(fact.conclusion.args[0]):
                fact = modus_ponens(fact, premise)
            else:
                return None
        return fact


@cache
def _replaced(term: Term, values: frozenset[tuple[Term, Term]]) -> Term:
    return replaced(term, dict(values))


@cache
def clauses(statement: Term, path: Path = ()) -> tuple[Clause, ...]:
    if statement.op == "forall":
        variable = Symbol(f"_pattern{len(path)}", statement.label)()
        return clauses(body_at(statement, variable), (*path, variable))
    if statement.op == "implies":
        return clauses(statement.args[1], (*path, None))
    if statement.op == "and":
        return clauses(statement.args[0], (*path, 0)) + clauses(statement.args[1], (*path, 1))
    if statement.op not in COMPARISONS:
        return ()
    variables = frozenset(step.label for step in path if isinstance(step, Term))
    atoms = [atom for atom in atoms_of([slack(statement)]) if variables <= atom.free]
    # A bare variable would match everything, so it is a trigger only for want of any other.
    telling = [atom for atom in atoms if atom.op != "real" and atom.label not in variables]
    return (Clause(path, variables, statement, tuple(telling or atoms)),)
