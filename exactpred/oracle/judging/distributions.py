"""Whether an answer could have come from any weights at all, right or wrong."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from flint import arb

from exactpred.oracle.formats import Held
from exactpred.oracle.games.trial import Answer
from exactpred.oracle.judging.reference import ball

_NEVER_ROUNDING = arb(1) / 4
"""However wide the budget, a total that misses 1 by this much is not that of a distribution."""


class Flaw(NamedTuple):
    symptom: str
    part: str
    position: int | None
    got: Held
    allowed: arb
    expected: Fraction | None = None


def flaw_of(
    answer: Answer,
    budget: Any = (None, None),
    hull: tuple[Fraction, Fraction] | None = None,
    *,
    exact: bool = False,
) -> Flaw | None:
    """`budget` has the allowed errors, where they are known. `hull` bounds a prediction of one number."""
    for part, values, errors in zip(Answer._fields, answer, budget):
        if values is None:
            continue
        errors = [arb(0)] * len(values) if exact else errors or [arb.pos_inf()] * len(values)
        for index, value in enumerate(values):
            if isinstance(value, float) and not math.isfinite(value):
                return Flaw("not finite", part, index, value, errors[index])
        if part == "weights" or len(values) > 1:
            flaw = _unlike_a_distribution(part, values, errors)
        else:
            flaw = None if hull is None else _outside(hull, values[0], errors[0])
        if flaw is not None:
            return flaw
    return None


def _unlike_a_distribution(part: str, values: Sequence[Held], errors: Sequence[arb]) -> Flaw | None:
    for index, (value, error) in enumerate(zip(values, errors)):
        if value < 0 and -ball(value) > _capped(error):
            return Flaw("negative", part, index, value, _capped(error))
    total, allowed = (
        sum((Fraction(value) for value in values), Fraction(0)),
        _capped(sum(errors, arb(0)).upper()),
    )
    if not abs(ball(total - 1)) > allowed:
        return None
    shown = float(ball(total)) if isinstance(values[0], float) else total
    return Flaw(
        "not normalised" if total else "all zero", f"total of the {part}", None, shown, allowed, Fraction(1)
    )


def _outside(hull: tuple[Fraction, Fraction], value: Held, error: arb) -> Flaw | None:
    beyond = max(hull[0] - Fraction(value), Fraction(value) - hull[1])
    if beyond > 0 and ball(beyond) > error:
        return Flaw("out of range" if value else "all zero", "prediction", 0, value, error)
    return None


def _capped(error: arb) -> arb:
    return error if error < _NEVER_ROUNDING else _NEVER_ROUNDING
