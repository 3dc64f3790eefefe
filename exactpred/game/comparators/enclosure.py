"""What a solver for the best combination hands back."""

from collections.abc import Sequence
from fractions import Fraction
from math import lcm
from typing import Any, NamedTuple


class Enclosure(NamedTuple):
    """No combination loses less than `lower`, and `weights` lose at most `upper`."""

    weights: list[Fraction]
    lower: Fraction
    upper: Fraction

    @property
    def width(self) -> Fraction:
        return self.upper - self.lower

    def is_narrow(self, bits: int) -> bool:
        return self.width * (1 << bits) <= abs(self.upper)


class Factors(NamedTuple):
    """Numbers of at least 0. Each lies between `ints[i] / scale` and `excess` times that."""

    ints: list[int]
    scale: int
    excess: Fraction

    @classmethod
    def of(cls, values: Sequence[Fraction], bits: int) -> "Factors":
        """Exact where the common denominator is modest; otherwise rounded down to `bits` bits."""
        scale, excess = 1, Fraction(1)
        for denominator in {value.denominator for value in values}:
            scale = lcm(scale, denominator)
            if scale.bit_length() > bits + 2400:  # any table of floats, squared, stays below this
                least = min(filter(None, values))
                scale = (least.denominator // least.numerator + 1) << bits
                excess += Fraction(1, 1 << bits)
                break
        return cls([value.numerator * scale // value.denominator for value in values], scale, excess)


def errors(forecasts: Any, outcome: Fraction | int) -> tuple[list[int], int]:
    """Each forecast less the outcome, as integers over one denominator."""
    bottom = outcome.denominator
    target = outcome.numerator * forecasts.scale
    return [top * bottom - target for top in forecasts.ints], forecasts.scale * bottom
