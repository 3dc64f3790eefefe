"""The search: hypothesis proposes cases, and each is decided exactly."""

from dataclasses import dataclass, field
from typing import Any

import sympy

from exactpred.adversary.search.seeded import try_examples
from exactpred.errors import Undecided
from proofs.evidence.deciding import Trial, Violation
from proofs.evidence.statement import Statement, Values

EXAMPLES = 40


@dataclass
class Search:
    """What a search saw. Only distinct cases that meet the hypotheses are counted."""

    untried: set[Any]
    """The conclusions that no case was decided on. While there are any, it has shown nothing about them."""
    held: int = 0
    undecided: int = 0
    violations: list[Violation] = field(default_factory=list)

    def record(self, statement: Statement, case: Values) -> None:
        trial = Trial(statement, case)
        if not trial.meets(*statement.hypotheses):
            return
        for conclusion in statement.conclusions:
            premise, relation = conclusion.args if type(conclusion) is sympy.Implies else (None, conclusion)
            if premise is None or trial.meets(*sympy.And.make_args(premise)):
                violation = trial.violation(relation)
                self.untried.discard(conclusion)
                if violation:
                    self.violations.append(violation)
                    return
        self.held += 1


def search(statement: Statement, *, examples: int = EXAMPLES) -> Search:
    found = Search(set(statement.conclusions))
    seen: set[str] = set()

    def attempt(case: Values) -> None:
        if repr(case) in seen:
            return
        seen.add(repr(case))
        try:
            found.record(statement, case)
        except Undecided:
            found.undecided += 1

    try_examples(attempt, statement.cases, examples=examples, seed=0)
    return found
