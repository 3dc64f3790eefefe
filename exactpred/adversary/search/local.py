"""Local search: first over plans, where one change moves many rounds, then over single rounds."""

from collections.abc import Iterator
from random import Random

from exactpred.adversary.clock import Clock
from exactpred.adversary.search.plans import (
    Block,
    Move,
    Moves,
    Plan,
    alternation,
    classic_plans,
    leaders_lose,
    leaders_win,
    unroll,
)
from exactpred.adversary.search.scoring import Arena, Found, Scorer


def local_search(arena: Arena, steps: int, random: Random, clock: Clock) -> Iterator[Found]:
    """Every sequence that is tried, in `steps` steps up from the best of the classic plans."""
    score, changes = Scorer(arena, clock), _Changes(arena, random)
    forwards = tuple(range(arena.experts))
    starts = []
    for order in [forwards] if arena.symmetric else [forwards, forwards[::-1]]:
        for plan in classic_plans(arena.experts, arena.rounds, arena.top, arena.outcomes):
            yield (found := score(unroll(plan, order)))
            starts.append((found, plan, order))
    best, plan, order = max(starts, key=lambda start: start[0].score)
    for step in range(steps):
        new_plan, new_order = plan, order
        if step >= 0.8 * steps:
            moves = changes.of_moves(best.moves)
        else:
            if not arena.symmetric and random.random() < 0.1:
                new_order = tuple(random.sample(order, len(order)))
            else:
                new_plan = changes.of_plan(plan)
            moves = unroll(new_plan, new_order)
        found = best if moves == best.moves else score(moves)
        yield found
        if found.score >= best.score:
            best, plan, order = found, new_plan, new_order
            score.keep()


class _Changes:
    def __init__(self, arena: Arena, random: Random) -> None:
        self._arena, self._random = arena, random

    def of_plan(self, plan: Plan) -> Plan:
        random = self._random
        blocks = [block for block in plan if block.rounds]
        for _ in range(random.choice((1, 1, 2))):
            here = random.randrange(len(blocks))
            rounds, pattern = blocks[here]
            change = random.random()
            if change < 0.25:
                place = random.randrange(len(pattern))
                nudged = (*pattern[:place], self._nudged(pattern[place]), *pattern[place + 1 :])
                blocks[here] = Block(rounds, nudged if random.random() < 0.6 else self._pattern())
                continue
            taken = min(rounds, round(rounds ** random.random()) if random.random() < 0.6 else 2)
            blocks[here] = Block(rounds - taken, pattern)
            there = random.randrange(len(blocks))
            if change < 0.55:
                blocks[there] = Block(blocks[there].rounds + taken, blocks[there].pattern)
            else:
                length, around = blocks[there]
                cut = random.choice((0, length, random.randint(0, length)))
                cut -= cut % len(around)
                blocks[there : there + 1] = (
                    Block(cut, around),
                    Block(taken, self._pattern()),
                    Block(length - cut, around),
                )
            blocks = [block for block in blocks if block.rounds]
        return _joined(blocks)

    def of_moves(self, moves: Moves) -> Moves:
        random, changed = self._random, list(moves)
        here = random.randrange(len(moves))
        for _ in range(random.choice((1, 2))):
            if random.random() < 0.7:
                changed[here] = self._nudged(changed[here])
            else:
                changed.insert(random.randrange(len(moves)), changed.pop(here))
            here = min(here + random.randint(0, 2), len(moves) - 1)
        return tuple(changed)

    def _nudged(self, move: Move) -> Move:
        random, top = self._random, self._arena.top
        if self._arena.outcomes > 1 and random.random() < 0.3:
            return Move(move.levels, random.randrange(self._arena.outcomes))
        levels = list(move.levels)
        expert = random.randrange(len(levels))
        levels[expert] = (levels[expert] + random.choice((1, top, random.randint(0, top) or top))) % (top + 1)
        return Move(tuple(levels), move.outcome)

    def _pattern(self) -> tuple[Move, ...]:
        random, experts = self._random, self._arena.experts
        leaders = random.randint(1, max(1, experts - 1))
        top = random.choice((self._arena.top, random.randint(0, self._arena.top) or self._arena.top))
        anything = [Move(tuple(random.choices(range(self._arena.top + 1), k=experts))) for _ in range(2)]
        kinds = (
            alternation(experts, leaders, top),
            alternation(experts, leaders, top)[::-1],
            [leaders_win(experts, leaders, top)],
            [leaders_lose(experts, leaders, top)],
            anything[: random.randint(1, 2)],
        )
        return tuple(
            Move(move.levels, random.randrange(self._arena.outcomes)) for move in random.choice(kinds)
        )


def _joined(blocks: list[Block]) -> Plan:
    """Neighbours that continue one pattern as one block."""
    joined = blocks[:1]
    for block in blocks[1:]:
        rounds, pattern = joined[-1]
        if block.pattern == pattern and rounds % len(pattern) == 0:
            joined[-1] = Block(rounds + block.rounds, pattern)
        else:
            joined.append(block)
    return tuple(joined)
