"""Properties of every registered learner, on generated games. A new learner gets them for free."""

from contextlib import suppress
from fractions import Fraction

import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactpred as xp
from exactpred.arithmetic.balls import Balls
from exactpred.learners.registry import LEARNERS

NEEDED = {"fixed_share": {"eta": 1, "alpha": "1/10"}}


@st.composite
def games(draw):
    """Cells are sevenths, which no binary format holds, moved by a prime's inverse so that sums never tie."""
    experts, rounds = draw(st.integers(1, 3)), draw(st.integers(1, 4))
    primes = iter([101, 103, 107, 109, 113, 127, 131, 137, 139, 149, 151, 157])
    cell = st.integers(0, 6).map(lambda top: Fraction(top, 7))
    rows = [[draw(cell) + Fraction(1, next(primes)) for _ in range(experts)] for _ in range(rounds)]
    return rows, draw(st.lists(st.integers(0, 1), min_size=rounds, max_size=rounds))


def tables(learner, rows, outcomes):
    """The game in each form that the learner can play."""
    forms = [{"losses": rows}]
    forms += [{"forecasts": rows, "outcomes": outcomes, "loss": loss} for loss in ("squared(0,1)", "log")]
    for table in forms:
        with suppress(xp.InputError):
            yield table, xp.verify(learner, **table)


def numbers(run):
    return [run.loss, run.regret, *run.final_weights]


@pytest.mark.parametrize("name", LEARNERS)
@settings(max_examples=5)
@given(games())
def test_exact_values_and_mpmath_lie_inside_the_balls_and_every_guarantee_holds(name, game):
    learner = LEARNERS[name](**NEEDED.get(name, {}))
    played = list(tables(learner, *game))
    assert played
    for table, run in played:
        assert run.verdict in ("holds", "tight", "not-applicable", None)
        balls = numbers(xp.play(learner, **table, arithmetic=Balls(80)))
        for ball, value in zip(balls, numbers(xp.play(learner, **table, arithmetic=xp.Mpmath(400)))):
            value, margin = Fraction(mpmath.nstr(value, 110)), Fraction(1, 10**100)
            assert ball.lower - margin <= value <= ball.upper + margin
            assert ball.upper - ball.lower < 1e-12
        with suppress(xp.Undecided):  # an exact form may outgrow its budget
            for ball, exact in zip(balls, numbers(xp.play(learner, **table, arithmetic=xp.Exact(20_000)))):
                assert ball.ball().overlaps(exact.ball(60))
