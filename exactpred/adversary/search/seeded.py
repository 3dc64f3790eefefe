"""Runs hypothesis as a seeded source of examples, apart from the user's profiles and folders."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import TypeVar
from unittest.mock import patch

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.configuration import set_hypothesis_home_dir, storage_directory
from hypothesis.internal.constants_ast import Constants
from hypothesis.strategies import SearchStrategy

_Example = TypeVar("_Example")


class Stop(BaseException):
    """Ends the run. Hypothesis would take an Exception for a failing test, and replay it."""


def try_examples(
    attempt: Callable[[_Example], None], strategy: SearchStrategy[_Example], *, examples: int, seed: int
) -> None:
    """Calls `attempt` on up to so many examples. It may call `target` or raise `Stop`; errors pass on."""
    errors: list[BaseException] = []

    # Every setting is given, because the defaults depend on the environment and the loaded profile.
    @hypothesis.seed(seed)
    @hypothesis.settings(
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
    @hypothesis.given(strategy)
    def run(example: _Example) -> None:
        try:
            attempt(example)
        except (Exception, KeyboardInterrupt) as error:
            errors.append(error)
            raise Stop from None

    with _scratch_folder(), _without_mined_constants(), suppress(Stop):
        run()
    if errors:
        raise errors[0]


def _without_mined_constants() -> AbstractContextManager[object]:
    """Hypothesis parses every loaded module for numbers to try, and has no setting against it.

    That takes a second, and the examples of one seed would depend on what has been imported.
    """
    return patch("hypothesis.internal.conjecture.providers._get_local_constants", Constants, create=True)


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
