"""The number formats that an implementation may declare."""

import math
import struct
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactpred.errors import InputError, shown, unknown_name

Held = float | Fraction
"""A number as an implementation gets or gives it: a float, or under `exact` a fraction."""


@dataclass(frozen=True)
class Format:
    """One rounding changes a number by at most `2**-bits` of its size, or by `2**least_exponent`."""

    name: str
    bits: int
    least_exponent: int

    @property
    def is_exact(self) -> bool:
        return self.name == "exact"

    def held(self, value: Any) -> Held:
        """The nearest number that the format holds."""
        if self.is_exact:
            return Fraction(value)
        try:
            number = float(value)
            if self.name == "float32":
                (number,) = struct.unpack("<f", struct.pack("<f", number))
        except OverflowError:
            number = math.inf
        if not math.isfinite(number):
            raise InputError(f"{shown(value)} is too large for {self.name}; rescale the data")
        return number + 0.0  # never -0.0


FLOAT64 = Format("float64", 53, -1022)
FLOAT32 = Format("float32", 24, -126)
EXACT = Format("exact", 256, -(1 << 40))
"""Its answers must equal the truth. Its bits serve only to enclose their regret."""

FORMATS = {format.name: format for format in (FLOAT64, FLOAT32, EXACT)}


def format_of(name: object) -> Format:
    if not isinstance(name, str) or name not in FORMATS:
        raise unknown_name("format", str(name), list(FORMATS))
    return FORMATS[name]
