"""Hypothesis as a search: `target()` on the score, over the strategy for plans."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import isfinite
from random import Random
from tempfile import TemporaryDirectory

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings, target
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir, storage_directory

from exactpred.adversary.clock import Clock
from exactpred.adversary.search.drawing import plans
from exactpred.adversary.search.plans import Plan, unroll
from exactpred.adversary.search.scoring import Arena, Found, Scorer


class _Stop(BaseException):
    """Ends the run. Hypothesis would take an Exception for a failing test, and replay it."""


def targeted_search(arena: Arena, examples: int, random: Random, clock: Clock) -> Iterator[Found]:
    """The best of up to `examples` sequences, or the first with a positive score."""
    score = Scorer(arena, clock)
    best: list[Found] = []
    stopped_by: list[BaseException] = []
    forwards = tuple(range(arena.experts))

    # Every setting is given, because the defaults depend on the environment and the loaded profile.
    @seed(random.getrandbits(64))
    @settings(
        max_examples=examples,
        phases=[Phase.generate, Phase.target],
        database=None,
        derandomize=False,
        deadline=None,
        verbosity=Verbosity.quiet,
        print_blob=False,
        suppress_health_check=list(HealthCheck),
        backend="hypothesis",
    )
    @given(plans(arena.experts, arena.rounds, arena.top, arena.outcomes), st.booleans())
    def attempt(plan: Plan, backwards: bool) -> None:
        try:
            found = score(unroll(plan, forwards[::-1] if backwards else forwards))
        except (Exception, KeyboardInterrupt) as error:
            stopped_by.append(error)
            raise _Stop from None
        if not best or found.score > best[0].score:
            best[:] = [found]
        if found.score > arena.enough:
            raise _Stop
        target(found.score if isfinite(found.score) else -1e300)

    try:
        with _scratch_folder():
            attempt()
    except _Stop:
        pass
    except KeyboardInterrupt as error:
        stopped_by.append(error)
    yield from best
    if stopped_by:
        raise stopped_by[0]


@contextmanager
def _scratch_folder() -> Iterator[None]:
    """Hypothesis writes caches into the working directory, even without a database."""
    usual = storage_directory(intent_to_write=False)
    with TemporaryDirectory() as folder:
        set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            set_hypothesis_home_dir(usual.path)
