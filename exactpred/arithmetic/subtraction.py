"""Subtraction, for kinds of number that define addition and negation."""

from typing import Any


class Subtracts:
    """a - b is a + (-b)."""

    __slots__ = ()

    def __sub__(self: Any, other: Any) -> Any:
        return self + -other

    def __rsub__(self: Any, other: Any) -> Any:
        return -self + other
