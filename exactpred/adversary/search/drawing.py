"""The hypothesis strategy for plans, which `falsify` and the public strategies share.

A plan is decoded from a fixed number of small integers. That is what `target()` climbs best, and it keeps
runs repeatable: hypothesis mixes into its draws the integers from 100 up that it finds in loaded modules.
"""

from random import Random

from hypothesis import strategies as st

from exactpred.adversary.search.plans import Block, Move, Plan, alternation, leaders_win

_STEPS = 99
_BLOCKS = 4


def plans(experts: int, rounds: int, top: int, outcomes: int = 1) -> st.SearchStrategy[Plan]:
    """A few blocks of period 1 or 2, with levels up to `top`, that last `rounds` rounds in all."""
    # For each block: its length, its kind, its leaders, how far below `top` it plays, and two outcomes.
    mosts = [_STEPS, 4, max(0, experts - 2), max(0, top - 1), outcomes - 1, outcomes - 1] * _BLOCKS
    free = [place for place, most in enumerate(mosts) if most]

    def decode(drawn: tuple[int, ...]) -> Plan:
        numbers = [0] * len(mosts)
        for place, step in zip(free, drawn):
            numbers[place] = step * mosts[place] // min(mosts[place], _STEPS)
        blocks: list[Block] = []
        left = rounds
        for start in range(0, len(numbers), 6):
            share, kind, extra, below, *shown = numbers[start : start + 6]
            # From the end backwards. Squares favour short blocks, and the opening takes what is left.
            length = left if len(blocks) == _BLOCKS - 1 else left * share**2 // _STEPS**2
            ahead, behind = alternation(experts, extra + 1, top - below)
            noise = Random(share)
            anything = [Move(tuple(noise.choices(range(top + 1), k=experts))) for _ in shown]
            runaway, duel = [leaders_win(experts, 1, top)] * 2, [ahead, behind]
            kinds = [duel, duel, [ahead, ahead], [behind, behind], anything]
            pattern = runaway if not blocks and kind < 3 else kinds[kind]
            blocks.insert(0, Block(length, tuple(Move(move.levels, y) for move, y in zip(pattern, shown))))
            left -= length
        return tuple(blocks)

    return st.tuples(*[st.integers(0, min(mosts[place], _STEPS)) for place in free]).map(decode)
