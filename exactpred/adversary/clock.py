"""The time limit of a search, and its reports of progress."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from math import inf
from time import monotonic
from typing import Any

from exactpred.game.replay import Progress

_CTRL_C = threading.Event()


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
        if _CTRL_C.is_set():
            raise KeyboardInterrupt
        now = monotonic()
        if now >= self._end:
            raise OutOfTime
        if self._progress:
            self._progress(now - self._start, self._seconds)


@contextmanager
def on_ctrl_c(handler: Any) -> Iterator[None]:
    """Replaces Python's own handler for a while. A program that has set another keeps it."""
    usual = signal.default_int_handler
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGINT) is usual:
            signal.signal(signal.SIGINT, handler)
            stack.callback(signal.signal, signal.SIGINT, usual)
        yield


@contextmanager
def ctrl_c_at_next_tick() -> Iterator[None]:
    """Raised at once, it may be lost in hypothesis's garbage-collection hook. A second press doesn't wait."""

    def note(*_: object) -> None:
        if _CTRL_C.is_set():
            raise KeyboardInterrupt
        _CTRL_C.set()

    try:
        with on_ctrl_c(note):
            yield
        Clock().tick()
    finally:
        _CTRL_C.clear()
