"""Carries a learner's state between balls and exact forms, keeping every enclosure true."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any

from flint import arb

from exactpred.arithmetic.balls import Balls, BallVector
from exactpred.arithmetic.exact import Exact, Form, FormVector
from exactpred.arithmetic.infinite import Infinite
from exactpred.arithmetic.protocol import Arithmetic, Number
from exactpred.arithmetic.vectors import LogLosses


def lifted(value: Any, ar: Exact) -> Any:
    """What is exact stays so, and each ball becomes an unknown number that lies in it."""
    return _carried(value, ar, arb, ar.unknown)


def lowered(value: Any, source: Exact, ar: Balls) -> Any:
    """Each exact form becomes a ball around it."""
    return _carried(value, ar, Form, lambda form: source.enclose(form, ar.bits))


def _carried(value: Any, ar: Arithmetic, kind: type, convert: Callable[[Any], Number]) -> Any:
    def carry(part: Any) -> Any:
        if type(part) is kind:
            return convert(part)
        if isinstance(part, Infinite):
            return Infinite(part.sign, ar)
        if isinstance(part, BallVector | FormVector):
            return ar.vector(map(carry, part))
        if isinstance(part, LogLosses):
            return LogLosses(carry(part.probabilities))
        if isinstance(part, tuple | list):
            return getattr(part, "_make", type(part))(map(carry, part))
        if isinstance(part, dict):
            return {key: carry(item) for key, item in part.items()}
        if is_dataclass(part) and not isinstance(part, type):
            return replace(part, **{field.name: carry(getattr(part, field.name)) for field in fields(part)})
        return part

    return carry(value)
