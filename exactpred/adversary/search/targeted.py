"""Hypothesis as a search: `target()` on the score, over the strategy for plans."""

from collections.abc import Iterator
from math import isfinite
from random import Random

from hypothesis import strategies as st
from hypothesis import target

from exactpred.adversary.clock import Clock, OutOfTime
from exactpred.adversary.search.drawing import plans
from exactpred.adversary.search.plans import Plan, unroll
from exactpred.adversary.search.scoring import Arena, Found, Scorer
from exactpred.adversary.search.seeded import Stop, try_examples


def targeted_search(arena: Arena, examples: int, random: Random, clock: Clock) -> Iterator[Found]:
    """The best of up to `examples` sequences, or the first that is good enough."""
    score = Scorer(arena, clock)
    best: list[Found] = []
    forwards = range(arena.experts)

    def attempt(drawn: tuple[Plan, bool]) -> None:
        plan, backwards = drawn
        found = score(unroll(plan, forwards[::-1] if backwards else forwards))
        if not best or found.score > best[0].score:
            best[:] = [found]
        if found.score > arena.enough:
            raise Stop
        target(found.score if isfinite(found.score) else -1e300)

    strategy = st.tuples(plans(arena.experts, arena.rounds, arena.top, arena.outcomes), st.booleans())
    try:
        try_examples(attempt, strategy, examples=examples, seed=random.getrandbits(64))
    except (OutOfTime, KeyboardInterrupt):
        yield from best
        raise
    yield from best
