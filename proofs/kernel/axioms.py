"""The axioms. Each holds for all values of its symbols, and `instantiate` puts terms in their place."""

from types import MappingProxyType

from proofs.kernel.terms import NAT, PROP, REAL, Symbol, exp, forall, implies, log, sqrt, total

p, q, r = (Symbol(name, PROP)() for name in "pqr")
x, y = (Symbol(name, REAL)() for name in "xy")
k, m, n = (Symbol(name, NAT)() for name in "kmn")
f = Symbol("f", REAL, (NAT,))
P = Symbol("P", PROP, (NAT,))
Q = Symbol("Q", PROP, (REAL,))

AXIOMS = MappingProxyType(
    {
        # Logic. "Not p", written ~p, is short for "p implies false".
        "and_intro": implies(p, q, p & q),
        "and_left": implies(p & q, p),
        "and_right": implies(p & q, q),
        "or_left": implies(p, p | q),
        "or_right": implies(q, p | q),
        "or_cases": implies(p | q, implies(p, r), implies(q, r), r),
        "double_negation": implies(~~p, p),
        "equal_reals": implies(x == y, Q(x), Q(y)),
        # Naturals. They are compared as reals.
        "equal_naturals": implies(m == n, P(m), P(n)),
        "induction": implies(P(0), forall(k, implies(P(k), P(k + 1))), P(n)),
        "natural_nonnegative": n >= 0,
        "natural_discrete": implies(m < n, m + 1 <= n),
        "sum_empty": total(k, 0, f(k)) == 0,
        "sum_next": total(k, n + 1, f(k)) == total(k, n, f(k)) + f(n),
        # Reals. The laws of a ring and of adding inequalities are in the rule `linear`.
        "trichotomy": (x < y) | ((x == y) | (x > y)),
        "product_positive": implies(x > 0, y > 0, x * y > 0),
        "inverse": implies(x != 0, x / x == 1),
        "exp_add": exp(x + y) == exp(x) * exp(y),
        "exp_above_line": 1 + x <= exp(x),
        "exp_log": implies(x > 0, exp(log(x)) == x),
        "square_root": implies(x >= 0, (sqrt(x) >= 0) & (sqrt(x) * sqrt(x) == x)),
    }
)
