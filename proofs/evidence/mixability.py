"""Squared loss, which is mixable, and three losses that are not."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from hypothesis import strategies as st
from sympy import Abs, Eq, Max, Rational, cosh, diff, exp, log

from exactpred.arithmetic.protocol import Arithmetic, Number
from exactpred.learners.aggregating import MIXABLE_REGRET, Aggregating
from exactpred.learners.hedge import EXP_CONCAVE_REGRET, Hedge
from exactpred.losses.absolute import Absolute
from exactpred.losses.squared import Squared
from proofs.evidence import cases, games
from proofs.evidence import notation as s
from proofs.evidence.identities import SYMBOLIC, between, bound_is_verified, read
from proofs.evidence.notation import PRIOR, R, W, a, action, d, eta, g_hi, g_lo, hi, j, k, lo, m, n, t, x, y
from proofs.evidence.statement import Identity, Statement, Values

_IN_RANGE = (*s.within(lo, x[t, k], hi), *s.within(lo, y[t], hi))
_PRICE = log(1 / W[j]) / eta
_NO_GAP = (y[t] - a[t]) ** 2 <= m[t]
_MIDDLE = Rational(1, 2)


@st.composite
def _squared_games(draw: st.DrawFn, constant: str) -> Values:
    """At rates up to the loss's constant of this name, and often at that constant."""
    frame, low, width = draw(cases.frames()), draw(st.integers(-2, 2)), draw(cases.WIDTHS)
    # Experts who crowd round the middle leave the least room.
    spread = draw(st.sampled_from([Fraction(1, 8), Fraction(1)]))
    shares = [
        [cases.HALF + spread * (p - cases.HALF) for p in row]
        for row in cases.table(draw, cases.SHARES, frame)
    ]
    return {
        **frame,
        "lo": low,
        "hi": low + width,
        "eta": getattr(Squared(low, low + width), constant) * draw(st.just(1) | cases.POSITIVE_SHARES),
        "x": [[low + width * share for share in row] for row in shares],
        "y": [low + width * share for share in cases.row(draw, cases.SHARES, frame["n"])],
    }


def _generic_round(rate: Any) -> Values:
    frame = cases.generic_frame(rounds=1)
    return frame | {
        "lo": -1,
        "hi": 1,
        "eta": rate,
        "x": cases.generic_table("x", frame),
        "y": [cases.real("y")],
    }


def _mean_game(ar: Arithmetic, case: Values) -> Values:
    return games.on_forecasts(ar, Hedge(case["eta"]), case, Squared(case["lo"], case["hi"]))


def squared_loss_mixable() -> Statement:
    def run(ar: Arithmetic, case: Values) -> Values:
        return games.on_forecasts(ar, Aggregating(case["eta"]), case, Squared(case["lo"], case["hi"]))

    def identities(values: Values) -> Iterator[Identity]:
        (outcome,), (prediction,), (mixed,) = values["y"], values["a"], values["m"]
        gap, point = values["Delta"], cases.real("a")
        yield Identity(
            "a = (g(-1) - g(1))/4", prediction, (mixed.subs(outcome, -1) - mixed.subs(outcome, 1)) / 4
        )
        yield Identity("the gap is the same at both ends", gap.subs(outcome, -1), gap.subs(outcome, 1))
        loss = Squared(-1, 1)
        excess = loss.value(SYMBOLIC, point, outcome) - loss.value(SYMBOLIC, values["x"][0][0], outcome)
        yield Identity("the excess over an expert is affine in the outcome", diff(excess, outcome, 2), 0)
        p, q = (loss.value(SYMBOLIC, point, end).diff(point) for end in (-1, 1))
        curvature = (p * q.diff(point) - q * p.diff(point)) / (p * q * (q - p))
        yield Identity(
            "the curvature condition is least at 0, where it is 1/2",
            curvature,
            loss.mixability / (1 - point**2),
        )
        yield bound_is_verified(MIXABLE_REGRET, _PRICE, values)

    return Statement(
        hypotheses=[eta > 0, eta <= 2 / (hi - lo) ** 2, *PRIOR, *_IN_RANGE],
        conclusions=[*s.within(lo, a[t], hi), _NO_GAP, R <= _PRICE],
        run=run,
        cases=_squared_games("mixability"),
        generic=_generic_round(cases.RATE),
        identities=identities,
    )


def squared_loss_exp_concave() -> Statement:
    def identities(values: Values) -> Iterator[Identity]:
        loss, point, outcome = Squared(-1, 1), cases.real("a"), cases.real("y")
        likelihood = exp(-cases.RATE * loss.value(SYMBOLIC, point, outcome))
        bend = diff(likelihood, point, 2)
        expected = 2 * cases.RATE * (2 * cases.RATE * (outcome - point) ** 2 - 1) * likelihood
        yield Identity("the second derivative of exp(-eta*loss)", bend, expected)
        farthest = {point: -1, outcome: 1, cases.RATE: loss.exp_concavity}
        yield Identity("it is 0 at the greatest distance and rate", bend.subs(farthest), 0)
        yield bound_is_verified(EXP_CONCAVE_REGRET, _PRICE, values)

    return Statement(
        hypotheses=[eta > 0, eta <= 1 / (2 * (hi - lo) ** 2), *PRIOR, *_IN_RANGE],
        conclusions=[_NO_GAP, R <= _PRICE],
        run=_mean_game,
        cases=_squared_games("exp_concavity"),
        generic=_generic_round(cases.RATE),
        identities=identities,
    )


def mean_at_half_rate() -> Statement:
    def game(rate: Any) -> Values:
        table = {"lo": -1, "hi": 1, "eta": rate, "x": [[-1, 1]] * 9, "y": [1, -1] * 4 + [-1]}
        return cases.uniform_frame(2, 9) | table

    regret = 4 * (1 + (2 / (1 + exp(-4 * eta))) ** 2) + 1 - 16
    return Statement(
        hypotheses=[Eq(eta, _MIDDLE), Eq(lo, -1), Eq(hi, 1), *PRIOR, *_IN_RANGE],
        conclusions=[R <= _PRICE],
        run=_mean_game,
        cases=st.just(game(cases.HALF)),
        generic=game(cases.RATE),
        identities=lambda values: [between("the regret in closed form", values, R, regret)],
    )


def _one_round(rates: Any, actions: Any) -> Any:
    return st.fixed_dictionaries({"eta": rates, "action": actions, "n": st.just(1)})


def squared_loss_rate_sharp() -> Statement:
    def run(ar: Arithmetic, case: Values) -> Values:
        return games.mix_losses_at_ends(ar, Squared(-1, 1), case["eta"], [-case["d"], case["d"]], (-1, 1))

    def with_experts(case: Values) -> Values:
        return {**case, "d": (2 * case["eta"] - 1) / (4 * case["eta"] ** 2)}

    def identities(values: Values) -> Iterator[Identity]:
        yield between("the mix loss is the same at both ends", values, g_lo, g_hi)
        bend = diff(values["g_hi"], values["d"], 2).subs(values["d"], 0)
        yield Identity(
            "its second derivative in d changes sign at eta = 1/2", bend, read(2 - 4 * eta, values)
        )

    rates = cases.RATES.map(lambda excess: cases.HALF + excess)
    return Statement(
        hypotheses=[eta > _MIDDLE, Eq(d, (2 * eta - 1) / (4 * eta**2)), *s.within(-1, action, 1)],
        conclusions=[Max((-1 - action) ** 2 - g_lo, (1 - action) ** 2 - g_hi) > 0],
        run=run,
        cases=_one_round(rates, cases.grid(-1, 1)).map(with_experts),
        generic={"eta": cases.RATE, "d": cases.real("d")},
        identities=identities,
    )


def _absolute(scale: int, **fields: Any) -> Statement:
    """`scale * abs(y - a)`, against the experts 0 and 1."""

    def run(ar: Arithmetic, case: Values) -> Values:
        return games.mix_losses_at_ends(ar, Absolute(0, scale), case["eta"], [0, scale], (0, scale))

    def identities(values: Values) -> Iterator[Identity]:
        mean_gap = (scale * action - g_lo + scale * (1 - action) - g_hi) / 2
        least = scale * _MIDDLE + log((1 + exp(-scale * eta)) / 2) / eta
        yield between("the mean of the two gaps is free of the action", values, mean_gap, least)
        yield between("it is log(cosh)/eta", values, exp(eta * least), cosh(scale * eta / 2))

    generic = {"eta": cases.RATE, "action": cases.real("a")}
    hypotheses = [eta > 0, *s.within(0, action, 1)]
    return Statement(hypotheses=hypotheses, run=run, generic=generic, identities=identities, **fields)


def _worse_gap(at_lo: Any, at_hi: Any) -> Any:
    return Max(at_lo - g_lo, at_hi - g_hi)


def absolute_not_mixable() -> Statement:
    least = log(cosh(eta / 2)) / eta
    conclusions = [_worse_gap(action, 1 - action) >= least, least > 0]
    return _absolute(1, conclusions=conclusions, cases=_one_round(cases.RATES, cases.SHARES))


def gap_eta_n_for_any_range() -> Statement:
    conclusions = [_worse_gap(4 * action, 4 * (1 - action)) <= eta * n]
    return _absolute(
        4, conclusions=conclusions, cases=_one_round(st.just(1), st.just(cases.HALF) | cases.SHARES)
    )


@dataclass(frozen=True)
class _Kinked(Absolute):
    def value(self, ar: Arithmetic, action: Number, outcome: Number) -> Number:
        return super().value(ar, action, outcome) + ar.power(action - ar.number(cases.HALF), 4)


def strictly_convex_mixable() -> Statement:
    def run(ar: Arithmetic, case: Values) -> Values:
        experts = [cases.HALF - case["d"], cases.HALF + case["d"]]
        return games.mix_losses_at_ends(ar, _Kinked(0, 1), case["eta"], experts, (0, 1))

    def with_experts(case: Values) -> Values:
        return {**case, "d": min(case["eta"] / 2, 1 / (2 * case["eta"]))}

    def identities(values: Values) -> Iterator[Identity]:
        yield between("the mix loss is the same at both ends", values, g_lo, g_hi)
        yield between(
            "at d = 1/4 it is 1/2 + d^4 - log(cosh(eta*d))/eta",
            values,
            exp(eta * (_MIDDLE + d**4 - g_lo)),
            cosh(eta * d),
        )

    bowl = (action - _MIDDLE) ** 4
    return Statement(
        hypotheses=[eta > 0, *s.within(0, d, _MIDDLE), *s.within(0, action, 1)],
        conclusions=[_worse_gap(Abs(action) + bowl, Abs(1 - action) + bowl) <= 0],
        run=run,
        cases=_one_round(cases.RATES, st.just(cases.HALF) | cases.SHARES).map(with_experts),
        generic={"eta": cases.RATE, "d": Fraction(1, 4)},
        identities=identities,
    )


STATEMENTS = (
    squared_loss_mixable,
    squared_loss_exp_concave,
    mean_at_half_rate,
    squared_loss_rate_sharp,
    absolute_not_mixable,
    gap_eta_n_for_any_range,
    strictly_convex_mixable,
)
