"""What an outcome, as it was written, means under a loss: a number, or the index of a class."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import Any

from exactpred.arithmetic.rationals import as_fraction
from exactpred.errors import InputError, shown

_TRUTHS = {"true": 1, "yes": 1, "false": 0, "no": 0}


def number_of(value: Any) -> Fraction:
    return as_fraction(_TRUTHS.get(value.strip().lower(), value) if isinstance(value, str) else value)


def class_reader(names: Sequence[str]) -> Callable[[Any], int]:
    """Finds a class by its name: as written, then in another letter case, then as a number or truth value."""
    tables: list[tuple[Callable[[Any], Any], dict[Any, int]]] = []
    for key in (lambda value: str(value).strip(), lambda value: str(value).strip().casefold(), number_of):
        with suppress(InputError):
            table = {key(name): index for index, name in enumerate(names)}
            if len(table) == len(names):
                tables.append((key, table))

    @lru_cache(maxsize=4096, typed=True)
    def index_of(value: Any) -> int:
        for key, table in tables:
            with suppress(InputError, KeyError):
                return table[key(value)]
        raise unknown(value)

    def unknown(value: Any) -> InputError:
        choices = "0 or 1 (or No or Yes)" if list(names) == ["0", "1"] else shown(", ".join(names), 200)
        return InputError(f'"{shown(value)}" is not one of the classes; an outcome here is {choices}')

    def read(value: Any) -> int:
        if value.__hash__ is None:
            raise unknown(value)
        return index_of(value)

    return read
