"""Inputs for statements: strategies that draw rational ones, and generic ones made of sympy symbols."""

from fractions import Fraction
from typing import Any

import sympy
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from proofs.evidence.statement import Values

HALF = Fraction(1, 2)
BITS = st.integers(0, 1)
RATES = st.builds(lambda digit, power: digit * Fraction(2) ** power, st.integers(1, 7), st.integers(-8, 3))


def grid(low: int, high: int, steps: int = 8) -> SearchStrategy[Fraction]:
    """Multiples of 1/steps. The ends, where bounds tend to be tight, come often."""
    return st.sampled_from([low * steps, high * steps]).map(lambda top: Fraction(top, steps)) | st.integers(
        low * steps, high * steps
    ).map(lambda top: Fraction(top, steps))


SHARES = grid(0, 1)
POSITIVE_SHARES = st.integers(0, 7).map(lambda less: 1 - Fraction(less, 8))
REALS = grid(-3, 3)
WIDTHS = st.sampled_from([Fraction(1), Fraction(2), Fraction(1, 4), Fraction(5)])
_MASSES = st.sampled_from([1, 0, 2, 3, 10, 10**6])


def row(draw: st.DrawFn, cell: SearchStrategy[Any], length: int) -> list[Any]:
    return [draw(cell) for _ in range(length)]


def table(draw: st.DrawFn, cell: SearchStrategy[Any], frame: Values) -> list[list[Any]]:
    return [row(draw, cell, frame["K"]) for _ in range(frame["n"])]


def normalised(masses: list[Any]) -> list[Any]:
    return [Fraction(1) * mass / sum(masses) for mass in masses]


def uniform_frame(experts: int, rounds: int, j: int = 1) -> dict[str, Any]:
    return {"K": experts, "n": rounds, "j": j, "W": [Fraction(1, experts)] * experts}


@st.composite
def frames(draw: st.DrawFn, least: int = 1, most: int = 4, *, uniform: bool = False) -> Values:
    """So many experts, a few rounds, a prior, and an expert j whose prior is positive."""
    experts, rounds = draw(st.integers(least, most)), draw(st.integers(1, 4))
    frame = uniform_frame(experts, rounds, draw(st.integers(1, experts)))
    if uniform:
        return frame
    masses = row(draw, _MASSES, experts)
    masses[frame["j"] - 1] = masses[frame["j"] - 1] or 1
    return frame | {"W": normalised(masses)}


@st.composite
def loss_games(
    draw: st.DrawFn, frame: SearchStrategy[Values], rates: SearchStrategy[Any] | None = RATES
) -> Values:
    """Losses in a range [lo, lo + B], and a rate unless `rates` is None."""
    case, lo, width = draw(frame), draw(st.integers(-2, 2)), draw(WIDTHS)
    losses = [[lo + width * share for share in shares] for shares in table(draw, SHARES, case)]
    return {**case, "lo": lo, "B": width, "loss": losses, **({} if rates is None else {"eta": draw(rates)})}


def alternating(rounds: int) -> list[list[int]]:
    return [[1 - t % 2, t % 2] for t in range(rounds)]


def positive(name: str) -> Any:
    return sympy.Symbol(name, positive=True)


def real(name: str) -> Any:
    return sympy.Symbol(name, real=True)


RATE = positive("eta")


def generic_frame(experts: int = 2, rounds: int = 2) -> dict[str, Any]:
    masses = [1, *(positive(f"w{k}") for k in range(2, experts + 1))]
    return uniform_frame(experts, rounds) | {"W": normalised(masses)}


def generic_table(name: str, frame: Values, kind: Any = real) -> list[list[Any]]:
    return [[kind(f"{name}{t + 1}{k + 1}") for k in range(frame["K"])] for t in range(frame["n"])]


def generic_loss_game(frame: Values | None = None) -> dict[str, Any]:
    frame = frame or generic_frame()
    return {**frame, "eta": RATE, "B": positive("B"), "loss": generic_table("l", frame)}
