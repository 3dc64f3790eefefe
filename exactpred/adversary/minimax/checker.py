"""Checks a minimax certificate with fractions alone. It shares no code with the solver.

A state is the rounds left and the sorted gaps to the leader, each cut down to the rounds left. Its value
is the regret still to come. By induction on the rounds left, the values are the game's if in each state

- no loss vector gains more than the value against the learner's weights, and
- the adversary's distribution gains at least the value against each expert, so against any weights.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import product
from math import lcm
from typing import Annotated, Literal

import msgspec

from exactpred import limits
from exactpred.errors import InputError, shown

_FRACTION = re.compile(r"(-?\d{1,4000})(?:/([1-9]\d{0,3999}))?", re.ASCII)


class _State(msgspec.Struct, gc=False):
    left: int
    gaps: tuple[int, ...]
    value: str
    weights: tuple[str, ...]
    adversary: dict[str, str]


class _Certificate(msgspec.Struct):
    format: Literal[1]
    kind: Literal["minimax"]
    experts: Annotated[int, msgspec.Meta(ge=1, le=limits.MINIMAX_EXPERTS)]
    rounds: Annotated[int, msgspec.Meta(ge=0)]
    value: str
    states: list[_State]


@dataclass(frozen=True)
class Recheck:
    """What a certificate claims, and its first fault, or None if it is valid."""

    experts: int
    rounds: int
    value: Fraction
    states: int
    fault: str | None


class _Fault(Exception):
    pass


_Values = dict[tuple[int, tuple[int, ...]], Fraction]


def check_certificate(data: bytes, progress: Callable[[int, int], None] | None = None) -> Recheck:
    """Check the JSON text of a certificate. One that is malformed raises InputError."""
    try:
        claim = msgspec.json.decode(data, type=_Certificate)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _malformed(shown(error, 200)) from None
    value, fault = _fraction(claim.value), None
    try:
        _check(claim, value, progress)
    except _Fault as found:
        fault = str(found)
    return Recheck(claim.experts, claim.rounds, value, len(claim.states), fault)


def _malformed(problem: str) -> InputError:
    return InputError(f"malformed certificate: {problem}; `exactpred minimax --certificate` writes one")


@lru_cache(maxsize=1024)
def _fraction(text: str) -> Fraction:
    match = _FRACTION.fullmatch(text)
    if match is None:
        raise _malformed(f'"{shown(text)}" is not a fraction p/q')
    return Fraction(int(match[1]), int(match[2] or 1))


def _check(claim: _Certificate, value: Fraction, progress: Callable[[int, int], None] | None) -> None:
    values: _Values = {(0, (0,) * claim.experts): Fraction(0)}
    for state in claim.states:
        if state.left < 1 or (state.left, state.gaps) in values:
            raise _Fault(f"{_name(state.left, state.gaps)} is listed twice, or is past the end of the game")
        values[state.left, state.gaps] = _fraction(state.value)
    if _value_of(claim.rounds, (0,) * claim.experts, values) != value:
        raise _Fault(f"the value {shown(value)} is not that of the first state")
    for done, state in enumerate(claim.states):
        if progress:
            progress(done, len(claim.states))
        if problem := _problem(state, claim.experts, values):
            raise _Fault(f"in {_name(state.left, state.gaps)}, {problem}")


def _name(left: int, gaps: tuple[int, ...]) -> str:
    return f"the state with gaps {shown(list(gaps))} and {shown(left)} rounds left"


def _value_of(left: int, gaps: tuple[int, ...], values: _Values) -> Fraction:
    if (left, gaps) not in values:
        raise _Fault(f"{_name(left, gaps)} is missing")
    return values[left, gaps]


def _problem(state: _State, experts: int, values: _Values) -> str | None:
    weights = [_fraction(text) for text in state.weights]
    chances = {word: _fraction(text) for word, text in state.adversary.items()}
    if len(state.gaps) != experts or len(weights) != experts:
        return f"there are not {experts} gaps and {experts} weights"
    moves = []
    for losses in product((0, 1), repeat=experts):
        totals = sorted(map(sum, zip(state.gaps, losses)))
        after = tuple([min(total - totals[0], state.left - 1) for total in totals])
        moves.append((losses, totals[0], _value_of(state.left - 1, after, values)))

    # Over one denominator the fractions add as integers.
    value = values[state.left, state.gaps]
    one = lcm(*{x.denominator for x in (value, *weights, *chances.values(), *[move[2] for move in moves])})

    def scaled(x: Fraction) -> int:
        return x.numerator * (one // x.denominator)

    claimed, shares = scaled(value), [scaled(weight) for weight in weights]
    odds = {word: scaled(chance) for word, chance in chances.items()}
    if sum(shares) != one or min(shares) < 0:
        return "the weights are not a distribution"
    if sum(odds.values()) != one or min(odds.values()) < 0:
        return "the adversary's chances are not a distribution"
    gains = [0] * experts
    for losses, rise, later in moves:
        word, payoff = "".join(["01"[loss] for loss in losses]), scaled(later) - rise * one
        if sum([share for share, loss in zip(shares, losses) if loss]) + payoff > claimed:
            return f"the losses {word} gain more than the value"
        if chance := odds.pop(word, 0):
            gains = [gain + chance * (loss * one + payoff) for gain, loss in zip(gains, losses)]
    if odds:
        return f'"{shown(min(odds))}" is not a vector of {experts} losses'
    if min(gains) < claimed * one:
        return "the adversary's distribution gains less than the value"
    return None
