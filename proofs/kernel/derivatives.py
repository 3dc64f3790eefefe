"""Differentiation, with the conditions under which the derivative exists."""

from proofs.kernel.terms import REAL, Refused, Term, of_sort, symbol_of


def derivative(term: Term, x: Term) -> tuple[Term, list[Term]]:
    """The derivative in the real variable x, and conditions on x that together make it valid there."""
    if symbol_of(x) not in term.free:
        return of_sort(0, REAL), []
    if term is x:
        return of_sort(1, REAL), []
    if term.op not in ("+", "*", "neg", "exp", "inv", "log", "sqrt"):
        raise Refused(f"the variable of differentiation occurs under a {term.op}, which has no rule")
    u = term.args[0]
    du, conditions = derivative(u, x)
    if term.op in ("+", "*"):
        v = term.args[1]
        dv, more = derivative(v, x)
        return (du + dv if term.op == "+" else du * v + u * dv), conditions + more
    if term.op == "neg":
        return -du, conditions
    if term.op == "exp":
        return term * du, conditions
    if term.op == "inv":
        return -(term * term) * du, [*conditions, u != 0]
    if term.op == "log":
        return du / u, [*conditions, u > 0]
    return du / (2 * term), [*conditions, u > 0]
