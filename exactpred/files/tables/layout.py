"""What a user can say about a table. Each field is the command-line option of the same name."""

from collections.abc import Sequence
from dataclasses import dataclass

Record = tuple[int, Sequence[str]]
"""A row of text, after the number of the line on which it starts."""


@dataclass(frozen=True, kw_only=True)
class Layout:
    outcome: str | None = None
    outcomes: str | None = None
    columns: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    long: Sequence[str] | None = None
    where: Sequence[tuple[str, str]] = ()
    time: str | None = None
    missing: str | None = None
    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    sheet: str | None = None
