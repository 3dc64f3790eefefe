"""Lower bounds on exp and cosh from their series, for counterexamples that need numbers."""

from functools import cache
from math import factorial

from proofs.analysis import log_below_line, log_monotone
from proofs.kernel import Term, Theorem
from proofs.kernel.terms import Operand
from proofs.tactics import Lemma, Proof, exp, lemma, log, real, reals

u, x, y = reals("u x y")


def cosh(x: Operand) -> Term:
    return (exp(x) + exp(-real(x))) / 2


def tanh(x: Operand) -> Term:
    return (exp(x) - exp(-real(x))) / (exp(x) + exp(-real(x)))


def halves(p: Proof, x: Operand) -> Theorem:
    """exp(x) is the square of exp(x/2), which the tactics do not see by themselves."""
    return p.use("exp_add", x=real(x) / 2, y=real(x) / 2)


@cache
def exp_above_series(degree: int) -> Lemma:
    """For x >= 0, exp(x) is at least its Taylor polynomial of this degree."""

    def series(x: Term) -> Term:
        return sum((x**power / factorial(power) for power in range(1, degree + 1)), real(1))

    @lemma
    def exp_above_polynomial(p: Proof) -> None:
        p.assume("x is not negative", x >= 0)
        with p.fix(u), p.suppose(u >= 0):
            slope = p.use(exp_above_series(degree - 1) if degree > 2 else "exp_above_line", x=u)
        p.conclude(series(x) <= exp(x), p.rises("the difference rises", exp(u) - series(u), u, 0, x, slope))

    return exp_above_polynomial


@lemma
def cosh_above_parabola(p: Proof) -> None:
    """cosh(x) >= 1 + x^2/2."""
    p.assume("x is not negative", x >= 0)
    with p.fix(u):
        tangents = p.use("exp_above_line", x=u), p.use("exp_above_line", x=-u)
        at_least_one = p.have("cosh is at least 1", cosh(u) >= 1, *tangents)
    with p.fix(y), p.suppose(y >= 0):
        slope = p.rises("so sinh(y) is at least y", (exp(u) - exp(-u)) / 2 - u, u, 0, y, at_least_one)
    p.conclude(
        1 + x**2 / 2 <= cosh(x), p.rises("so the difference rises", cosh(u) - u**2 / 2, u, 0, x, slope)
    )


@lemma
def log_cosh_at_least(p: Proof) -> None:
    """log(cosh(x)) >= x^2/(2 + x^2)."""
    p.assume("x is not negative", x >= 0)
    parabola = 1 + x**2 / 2
    order = p.use(log_monotone, p.use(cosh_above_parabola), x=parabola, y=cosh(x))
    p.conclude(x**2 / (2 + x**2) <= log(cosh(x)), order, p.use(log_below_line, x=1 / parabola))
