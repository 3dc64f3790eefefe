"""A claim as a sympy formula, with what ties its symbols to the product's code."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy
from hypothesis.strategies import SearchStrategy

from exactpred.arithmetic.protocol import Arithmetic
from proofs.evidence.notation import MEANINGS

Values = Mapping[str, Any]
"""By the name of a symbol: its number, or its table as nested lists."""


class Identity(NamedTuple):
    """Two sympy expressions that should be equal for all values of their symbols."""

    name: str
    left: Any
    right: Any


@dataclass(frozen=True, eq=False, kw_only=True)
class Statement:
    """The hypotheses imply the conclusions. A relation with a free t or k is for all rounds or experts."""

    hypotheses: Sequence[Any]
    conclusions: Sequence[Any]
    """Relations, or implications between them."""
    run: Callable[[Arithmetic, Values], Values]
    """From the inputs of one case to the values of the other symbols, by the product's own formulas."""
    cases: SearchStrategy[Values]
    """Rational inputs. For a false reading they are its counterexamples, the simplest first."""
    generic: Values
    """Inputs with sympy symbols in them, on which the conclusions that are equations are checked."""
    identities: Callable[[Values], Iterable[Identity]] = lambda values: ()
    """More to check, from the values of the generic case."""

    @property
    def formula(self) -> Any:
        return sympy.Implies(sympy.And(*self.hypotheses), sympy.And(*self.conclusions))

    @property
    def meanings(self) -> dict[str, str]:
        used = {symbol.name for symbol in self.formula.atoms(sympy.Symbol)}
        return {name: meaning for name, meaning in MEANINGS.items() if name in used}
