"""Decimal text for exact numbers and for the ends of balls, rounded in a stated direction."""

from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction

from flint import arb, ctx, fmpz

from exactpred.arithmetic.balls import Balls

_PLAIN_BITS = 4000


def fraction_decimal(value: Fraction, digits: int, rounding: str, shift: int = 0) -> str:
    """`value * 10**shift` to `digits` significant digits, without trailing zeros.

    >>> fraction_decimal(Fraction(2, 3), 4, "ROUND_FLOOR")
    '0.6666'
    """
    if not value:
        return "0"
    context = Context(prec=digits, rounding=rounding, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])
    rounded = context.normalize(context.divide(Decimal(value.numerator), Decimal(value.denominator)))
    exponent = rounded.adjusted() + shift
    if -7 < exponent < max(digits, 12):
        return f"{context.scaleb(rounded, shift):f}"
    return f"{context.scaleb(rounded, -rounded.adjusted()):f}e{fmpz(exponent)}"


def point_fraction(point: arb) -> Fraction:
    mantissa, exponent = point.man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def magnitude(ball: arb) -> int:
    """A power of 2 that a finite ball does not exceed in size, and not by much."""
    mantissa, exponent = ball.abs_upper().man_exp()
    return int(exponent + mantissa.bit_length())


def scaled_ends(ball: arb, digits: int) -> tuple[Fraction, Fraction, int]:
    """Fractions `low` and `high` of modest size and a `shift`: the ball lies in [low, high] * 10**shift."""
    size = magnitude(ball)
    shift = 0
    with Balls(4 * digits + 64):
        if abs(size) > _PLAIN_BITS:
            with ctx.workprec(ctx.prec + size.bit_length()):
                shift = int(point_fraction((size * arb(2).log() / arb(10).log()).mid()))
                ball = ball * (-shift * arb(10).log()).exp()
        return point_fraction(ball.lower()), point_fraction(ball.upper()), shift
