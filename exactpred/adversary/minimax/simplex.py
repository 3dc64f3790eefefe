"""One round of the game as a linear programme, solved exactly for many states at once.

The adversary mixes loss vectors so that every expert has the same expected loss, and maximises that
loss plus the expected payoff. The duals are the learner's weights. The constraints depend on the number
of experts alone, so all states share their bases and pivots.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpz_mat
from numpy.typing import NDArray

from exactpred.adversary.lattice import Ints

Big = NDArray[Any]
"""An array of Python's integers."""


class Solutions(NamedTuple):
    """For each state its optimal basis, and the value and weights times `divisors` and the payoffs' scale."""

    bases: Ints
    divisors: Big
    values: Big
    weights: Big


class Simplex:
    """Basis 0 gives a loss to one expert, drawn uniformly. The others are numbered as they are met."""

    def __init__(self, moves: Ints) -> None:
        self.moves = moves
        self._columns = np.column_stack([np.ones(len(moves), np.int64), moves[:, 1:] - moves[:, :1]])
        self._numbers: dict[tuple[int, ...], int] = {}
        self._bases: list[tuple[tuple[int, ...], Ints, int]] = []
        self._pivots: dict[tuple[int, int], int] = {}
        singles = np.flatnonzero(moves.sum(axis=1) == 1).tolist() or [0]
        self._first = self._columns[singles].T
        self._number(tuple(singles))

    def _number(self, members: tuple[int, ...]) -> int:
        if members not in self._numbers:
            basis: Any = fmpz_mat(self._columns[list(members)].T.tolist())
            inverse, divisor = basis.inv().numer_denom()
            entries = np.array([int(entry) for entry in inverse.entries()]).reshape(len(members), -1)
            self._numbers[members] = len(self._bases)
            self._bases.append((members, entries, int(divisor)))
        return self._numbers[members]

    def _pivot(self, basis: int, entering: int) -> int:
        if (basis, entering) not in self._pivots:
            members, inverse, _ = self._bases[basis]
            direction = (inverse @ self._columns[entering]).tolist()
            rows = [row for row, step in enumerate(direction) if step > 0]
            # The lexicographic ratio test: most bases are degenerate, and it cannot cycle.
            for column in (inverse[:, 0].tolist(), *(inverse @ self._first).T.tolist()):
                if len(rows) > 1:
                    ratios = [Fraction(column[row], direction[row]) for row in rows]
                    least = min(ratios)
                    rows = [row for row, ratio in zip(rows, ratios) if ratio == least]
            staying = set(members) - {members[rows[0]]}
            self._pivots[basis, entering] = self._number(tuple(sorted({*staying, entering})))
        return self._pivots[basis, entering]

    def mixture(self, basis: int) -> dict[tuple[int, ...], Fraction]:
        """The adversary's distribution on loss vectors."""
        members, inverse, divisor = self._bases[basis]
        chances = zip(self.moves[list(members)].tolist(), inverse[:, 0].tolist())
        return {tuple(losses): Fraction(chance, divisor) for losses, chance in chances if chance}

    def solve(self, payoffs: Big, scale: int, guesses: Ints) -> Solutions:
        """`payoffs[state, move] / scale` is what the adversary gains beside the learner's loss."""
        solved = self._basic_solutions(payoffs, scale, guesses.copy())
        open_states, trial = np.arange(len(payoffs)), solved
        while True:
            gains = self._dot_losses(trial.weights) + payoffs[open_states] * trial.divisors[:, None]
            best = gains.argmax(axis=1)
            better = gains[np.arange(len(best)), best] > trial.values
            if not better.any():
                return solved
            open_states = open_states[better]
            bases = np.array(list(map(self._pivot, trial.bases[better].tolist(), best[better].tolist())))
            trial = self._basic_solutions(payoffs[open_states], scale, bases)
            for whole, part in zip(solved, trial):
                whole[open_states] = part

    def _basic_solutions(self, payoffs: Big, scale: int, bases: Ints) -> Solutions:
        distinct, which = np.unique(bases, return_inverse=True)
        known = [self._bases[basis] for basis in distinct.tolist()]
        members, inverses, divisors = (np.array(column)[which] for column in zip(*known))
        divisors = divisors.astype(object)
        costs = np.take_along_axis(payoffs, members, axis=1) + self.moves[members, 0].astype(object) * scale
        duals = (costs[:, None, :] @ inverses.astype(object))[:, 0]
        weights = -duals
        weights[:, 0] = divisors * scale + duals[:, 1:].sum(axis=1)
        return Solutions(bases, divisors, duals[:, 0], weights)

    def _dot_losses(self, weights: Big) -> Big:
        """The learner's loss under each move, as sums of subsets: one addition a move."""
        sums = np.zeros((len(weights), 1), object)
        for column in weights.T:
            sums = np.hstack([sums, sums + column[:, None]])
        return sums[:, self.moves @ (1 << np.arange(weights.shape[1]))]
