"""The arithmetics that one computation climbs through, from the cheapest to the strongest."""

from collections.abc import Callable, Iterator
from math import ceil, log2
from typing import Any

from exactpred import limits
from exactpred.arithmetic.balls import Balls
from exactpred.arithmetic.exact import Exact
from exactpred.arithmetic.protocol import Arithmetic
from exactpred.errors import Undecided

DIGITS = 30

_SMALL_BUDGET = 25_000
_LARGE_BUDGET = 2_000_000
_LONGEST_PASS_MICROSECONDS = 15e6


class TooWide(Undecided):
    """A pass in balls lost so many digits that it was given up."""


def bits_for(digits: int, steps: int = 1) -> int:
    """A precision that leaves `digits` digits after so many steps of a stable computation."""
    return 64 * ceil((3.33 * digits + 2 * log2(steps + 1) + 30) / 64)


def lean_bits(steps: int) -> int:
    """128 bits are a fifth faster than more, and leave most totals of a long pass their 30 digits."""
    return 128 if 1000 < steps <= 1 << 17 else bits_for(DIGITS, steps)


class Rung:
    """One arithmetic, and the computation's result in it, which is worked out when first needed."""

    def __init__(
        self, ar: Arithmetic, compute: Callable[[Any], Any], *, cheap: bool = False, restates: bool = False
    ) -> None:
        self.ar = ar
        self.restates = restates
        self.cheap = cheap
        """Whether it is worth asking for a nicety, such as an exact value. True of any once computed."""
        self.failure: Undecided | None = None
        self._compute: Callable[[Any], Any] | None = compute
        self._result: Any = None

    def result(self) -> Any:
        if self._compute is not None:
            try:
                with self.ar:
                    self._result = self._compute(self.ar)
            except Undecided as failure:
                self.failure = failure.with_traceback(None)
            self._compute, self.cheap = None, True
        if self.failure is not None:
            raise type(self.failure)(*self.failure.args)
        return self._result


class Ladder:
    """The rungs of `compute(ar)`, which works on about `cells` numbers.

    In order: balls; `restate(ar, result in balls)` in exact forms; exact forms under a small budget; two
    doublings; exact forms under a large budget; doublings for as long as a pass stays affordable.
    """

    def __init__(
        self,
        compute: Callable[[Any], Any] = lambda ar: None,
        *,
        bits: int = bits_for(DIGITS),
        cells: int = 1,
        restate: Callable[[Exact, Any], Any] | None = None,
    ) -> None:
        self._rungs: list[Rung] = []
        self._further: Iterator[Rung] = self._build(compute, bits, cells, restate)

    @classmethod
    def of_rungs(cls, *rungs: Rung) -> "Ladder":
        ladder = cls()
        ladder._further = iter(rungs)
        return ladder

    def __iter__(self) -> Iterator[Rung]:
        height = 0
        while True:
            if height == len(self._rungs):
                rung = next(self._further, None)
                if rung is None:
                    return
                self._rungs.append(rung)
            yield self._rungs[height]
            height += 1

    def cheap_rungs(self) -> Iterator[Rung]:
        """The first rungs, and any others that have been computed already."""
        for height, rung in enumerate(self):
            if rung.cheap:
                yield rung
            elif height + 1 == len(self._rungs):
                return

    @staticmethod
    def _build(
        compute: Callable[[Any], Any], bits: int, cells: int, restate: Callable[[Exact, Any], Any] | None
    ) -> Iterator[Rung]:
        balls = [first := Rung(Balls(bits), compute, cheap=True)]
        yield first
        if restate is not None:
            yield Rung(
                Exact(_LARGE_BUDGET), lambda ar: restate(ar, first.result()), cheap=True, restates=True
            )
        yield Rung(Exact(_SMALL_BUDGET), compute, cheap=True)
        large = [Rung(Exact(_LARGE_BUDGET + 20 * cells), compute)]
        while (bits := 2 * bits) <= limits.PRECISION_BITS:
            if len(balls) > 2 and cells * (bits / 400) ** 1.65 > _LONGEST_PASS_MICROSECONDS:
                break
            balls.append(Rung(Balls(bits), compute))
            yield balls[-1]
            # Where balls keep growing too wide, exact forms would grow faster still.
            if large and sum(not isinstance(rung.failure, TooWide) for rung in balls) >= 3:
                yield large.pop()
        if not isinstance(balls[-1].failure, TooWide):
            yield from large
