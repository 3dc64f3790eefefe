"""The time limit of a search, and its reports of progress."""

from collections.abc import Callable
from math import inf
from time import monotonic
from typing import Any

Progress = Callable[[float, float | None], None]
"""Told how much is done, and how much there is in all."""


class OutOfTime(Exception):
    """Raised by `Clock.tick`. Whoever catches it answers with the best found so far."""


class Clock:
    """A deadline. Sent to another process, it takes along the seconds that are left."""

    def __init__(self, seconds: float = inf, progress: Progress | None = None) -> None:
        self._start = monotonic()
        self._seconds = seconds
        self._end = self._start + seconds
        self._progress = progress

    def __reduce__(self) -> tuple[Any, ...]:
        return Clock, (self.left(),)

    def left(self) -> float:
        return self._end - monotonic()

    def share(self, fraction: float) -> "Clock":
        """A clock for one stage, which ends after `fraction` of the time that is left."""
        stage = Clock(self._seconds, self._progress)
        stage._start, stage._end = self._start, monotonic() + self.left() * fraction
        return stage

    def tick(self) -> None:
        now = monotonic()
        if now >= self._end:
            raise OutOfTime
        if self._progress:
            self._progress(now - self._start, self._seconds)
