"""What terms mean, written apart from the kernel: their values at given values of their symbols."""

import operator
from fractions import Fraction

import mpmath

NATURALS = range(5)
REALS = tuple(map(Fraction, ("-1", "-1/3", "0", "1/2", "1")))
UNSPECIFIED = Fraction(7, 3)  # one choice for inv(0), and for log and sqrt outside their domains
NOISE = mpmath.mpf(10) ** -40  # only for values that left the rationals; they are computed to 60 digits


def value(term, symbols, *, naturals=NATURALS):
    """`symbols` maps names to numbers and functions. `forall` ranges over `naturals` or REALS only."""
    known = {}

    def visit(term, bound):
        key = term, tuple(bound[index] for index, _ in sorted(term.loose))
        if key not in known:
            known[key] = compute(term, bound)
        return known[key]

    def compute(term, bound):
        op, args = term.op, term.args
        if op == "bound":
            return bound[term.label[0]]
        if op == "forall":
            return all(visit(args[0], (x, *bound)) for x in (naturals if term.label == "nat" else REALS))
        if op == "sum":
            total = Fraction(0)
            for k in range(visit(args[0], bound)):
                total = _binary(operator.add, total, visit(args[1], (k, *bound)))
            return total
        if op == "implies":
            return not visit(args[0], bound) or visit(args[1], bound)
        values = [visit(arg, bound) for arg in args]
        if op == "symbol":
            return symbols[term.label.name](*values) if args else symbols[term.label.name]
        return term.label if op == "number" else _OPERATIONS[op](*values)

    with mpmath.workdps(60):
        return visit(term, ())


def inexact(x):
    return mpmath.mpf(x.numerator) / x.denominator if isinstance(x, Fraction | int) else x


def _binary(operation, a, b):
    exact = isinstance(a, Fraction | int) and isinstance(b, Fraction | int)
    return operation(a, b) if exact else operation(inexact(a), inexact(b))


def _order(a, b):
    difference = _binary(operator.sub, a, b)
    return 0 if isinstance(difference, mpmath.mpf) and abs(difference) < NOISE else difference


_OPERATIONS = {
    "zero": lambda: 0,
    "succ": lambda n: n + 1,
    "real": Fraction,
    "false": lambda: False,
    "neg": operator.neg,
    "+": lambda a, b: _binary(operator.add, a, b),
    "*": lambda a, b: _binary(operator.mul, a, b),
    "inv": lambda x: _binary(operator.truediv, Fraction(1), x) if _order(x, 0) else UNSPECIFIED,
    "exp": lambda x: mpmath.exp(inexact(x)),
    "log": lambda x: mpmath.log(inexact(x)) if _order(x, 0) > 0 else UNSPECIFIED,
    "sqrt": lambda x: mpmath.sqrt(abs(inexact(x))) if _order(x, 0) >= 0 else -UNSPECIFIED,
    "<": lambda a, b: _order(a, b) < 0,
    "<=": lambda a, b: _order(a, b) <= 0,
    "=": lambda a, b: _order(a, b) == 0,
    "and": lambda p, q: p and q,
    "or": lambda p, q: p or q,
}
