"""Beam search that takes turns among gap vectors.

A plain beam fills up with runaways, whose regret so far is high and can grow no further.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from exactpred.adversary.clock import Clock
from exactpred.adversary.search.plans import Move, leaders_lose, leaders_win
from exactpred.adversary.search.scoring import Arena, Found

_EVERY_MOVE_UP_TO = 64
_MOST_CELLS = 1_000_000


class _Entry(NamedTuple):
    score: float
    position: Any
    gaps: tuple[int, ...]
    history: Any
    """The last move and the history before it."""


def beam_search(arena: Arena, width: int, clock: Clock) -> Iterator[Found]:
    """The best sequence that a beam of this width holds to the end."""
    by_rank = _moves_by_rank(arena)
    width = min(width, max(1, _MOST_CELLS // (len(by_rank) * (arena.experts + 10))))
    beam = [_Entry(0.0, arena.start(), (0,) * arena.experts, None)]
    for _ in range(arena.rounds):
        children = [child for entry in beam for child in _children(arena, entry, by_rank, clock)]
        beam = _varied(children, width, arena.symmetric)
        if not beam:
            return
    best = max(beam, key=lambda entry: entry.score)
    moves, history = [], best.history
    while history:
        move, history = history
        moves.append(move)
    yield Found(best.score, tuple(reversed(moves)))


def _moves_by_rank(arena: Arena) -> list[Move]:
    """Every move where there are few; otherwise those that part some leaders from the rest."""
    experts, top = arena.experts, arena.top
    if (top + 1) ** experts <= _EVERY_MOVE_UP_TO:
        vectors = list(product(range(top + 1), repeat=experts))
    else:
        counts = sorted({min(experts, count) for count in (1, 2, 3, experts // 2, experts - 1)})
        heights = sorted({top, (top + 1) // 2})
        sides = (leaders_win, leaders_lose)
        vectors = [
            side(experts, count, height).levels for side, count, height in product(sides, counts, heights)
        ]
    outcomes = range(arena.outcomes) if arena.outcomes <= 4 else (0, arena.outcomes - 1)
    return [Move(levels, outcome) for levels in vectors for outcome in outcomes]


def _children(arena: Arena, entry: _Entry, by_rank: list[Move], clock: Clock) -> Iterator[_Entry]:
    order = sorted(range(arena.experts), key=entry.gaps.__getitem__)
    ranks = sorted(range(arena.experts), key=order.__getitem__)
    for levels, outcome in by_rank:
        clock.tick()
        move = Move(tuple([levels[rank] for rank in ranks]), outcome)
        position = arena.step(entry.position, move)
        if position is not None:
            totals = [gap + level for gap, level in zip(entry.gaps, move.levels)]
            least = min(totals)
            gaps = tuple([total - least for total in totals])
            yield _Entry(arena.score(position), position, gaps, (move, entry.history))


def _varied(entries: list[_Entry], width: int, symmetric: bool) -> list[_Entry]:
    """The best entry of each gap vector before any second best; among those, turns by the spread of gaps."""
    entries.sort(key=lambda entry: -entry.score)
    with_gaps: Counter[tuple[int, ...]] = Counter()
    with_spread: Counter[tuple[int, int]] = Counter()
    seen, turns = set(), []
    for entry in entries:
        gaps = tuple(sorted(entry.gaps)) if symmetric else entry.gaps
        if (twin := (gaps, round(entry.score, 12))) in seen:
            continue
        seen.add(twin)
        with_gaps[gaps] += 1
        with_spread[spread := (sum(gaps), with_gaps[gaps])] += 1
        # Close races branch into more that matter, so their turns come round sooner.
        turns.append((with_gaps[gaps] * with_spread[spread] * (spread[0] + len(gaps)), entry))
    turns.sort(key=lambda turn: turn[0])
    kept = [entry for _, entry in turns[:width]]
    return kept if not entries or any(entry is entries[0] for entry in kept) else [entries[0], *kept]
