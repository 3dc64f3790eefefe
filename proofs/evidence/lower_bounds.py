"""Regret that can't be avoided: at a fixed rate, without chance, and by any learner at all."""

from collections.abc import Iterator
from typing import Any

from hypothesis import strategies as st
from sympy import Eq, Mod, binomial, floor, pi, sqrt, tanh

from exactpred.arithmetic.protocol import Arithmetic
from exactpred.losses.matrix import ZeroOne
from proofs.evidence import cases, games
from proofs.evidence import notation as s
from proofs.evidence.identities import SYMBOLIC, between
from proofs.evidence.notation import K, L, R, V, a, eta, h, k, loss, n, t, y
from proofs.evidence.statement import Identity, Statement, Values


def fixed_rate_linear_regret() -> Statement:
    def game(pairs: int, rate: Any) -> Values:
        return cases.uniform_frame(2, 2 * pairs) | {"eta": rate, "loss": cases.alternating(2 * pairs)}

    return Statement(
        hypotheses=[eta > 0, Eq(K, 2), s.UNIFORM, Eq(Mod(n, 2), 0), Eq(loss[t, k], Mod(t + k + 1, 2))],
        conclusions=[Eq(R, n * tanh(eta / 2) / 4)],
        run=games.hedge,
        cases=st.builds(game, st.integers(1, 5), cases.RATES),
        generic=game(2, cases.RATE),
    )


def _against_constant_experts(ar: Arithmetic, case: Values) -> Values:
    def losses(announced: list[Any]) -> list[Any]:
        actions = [(1 - ar.number(one), ar.number(one)) for one in announced]
        return [ZeroOne().value(ar, action, outcome) for action, outcome in zip(actions, case["y"])]

    own = losses(case["a"])
    totals = [ar.sum(ar.vector(losses([constant] * case["n"]))) for constant in (0, 1)]
    return {"h": own, "L": totals, "R": ar.sum(ar.vector(own)) - ar.minimum(*totals)}


def _contradicted(lengths: Any, conclusion: Any) -> Statement:
    def game(announced: list[int]) -> Values:
        return {"K": 2, "n": len(announced), "a": announced, "y": [1 - one for one in announced]}

    def identities(values: Values) -> Iterator[Identity]:
        yield between("the strategy errs in every round", values, s.over_rounds(h[t]), n)
        yield between("the two experts share n errors", values, s.over_experts(L[k]), n)

    return Statement(
        hypotheses=[Eq(a[t] ** 2, a[t]), Eq(y[t], 1 - a[t])],
        conclusions=[conclusion],
        run=_against_constant_experts,
        cases=lengths.flatmap(lambda length: st.tuples(*[cases.BITS] * length)).map(list).map(game),
        generic=game([0, 1, 1]),
        identities=identities,
    )


def deterministic_linear_regret() -> Statement:
    return _contradicted(st.integers(1, 12), R >= n / 2)


def deterministic_root_n() -> Statement:
    return _contradicted(st.just(3), R <= sqrt(n))


def root_n_is_unavoidable() -> Statement:
    from exactpred.adversary.minimax.solver import minimax  # it loads numpy, which no other claim needs

    def run(ar: Arithmetic, case: Values) -> Values:
        return {"V": minimax(experts=2, rounds=case["n"]).value.exact}

    def identities(_: Values) -> Iterator[Identity]:
        for rounds in range(1, 9):
            yield between(
                f"the value of {rounds} rounds", {"n": rounds, **run(SYMBOLIC, {"n": rounds})}, V, value
            )

    value = n * binomial(n - 1, floor((n - 1) / 2)) / 2**n
    return Statement(
        hypotheses=[n >= 1],
        conclusions=[Eq(V, value), V > sqrt((n - 1) / (2 * pi)), V < sqrt((n + 1) / (2 * pi))],
        run=run,
        cases=st.fixed_dictionaries({"n": st.integers(1, 24)}),
        generic={"n": 9},
        identities=identities,
    )


STATEMENTS = (
    fixed_rate_linear_regret,
    deterministic_linear_regret,
    deterministic_root_n,
    root_n_is_unavoidable,
)
