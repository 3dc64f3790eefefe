"""The shapes of the suite's games, as levels from 0 (the least loss) to 1 (the greatest).

Each is a function of a seeded `Random`, the number of experts and a length.
"""

from collections.abc import Callable
from random import Random

from exactpred.adversary.search.plans import classic_plans, unroll

Levels = list[list[float]]
Pattern = Callable[[Random, int, int], Levels]


def noise(random: Random, experts: int, rounds: int) -> Levels:
    return [[random.random() for _ in range(experts)] for _ in range(rounds)]


def one_good_expert(random: Random, experts: int, rounds: int) -> Levels:
    return [[*row[:-1], row[-1] * 0.7] for row in noise(random, experts, rounds)]


def all_lose(random: Random, experts: int, rounds: int) -> Levels:
    return [[1 - level / 64 for level in row] for row in noise(random, experts, rounds)]


def identical(random: Random, experts: int, rounds: int) -> Levels:
    return [row * experts for row in noise(random, 1, rounds)]


def twins(random: Random, experts: int, rounds: int) -> Levels:
    return [[*row[:-1], row[0]] for row in noise(random, experts, rounds)]


def nobody_loses(random: Random, experts: int, rounds: int) -> Levels:
    return [[0.0] * experts for _ in range(rounds // 2)] + noise(random, experts, rounds - rounds // 2)


def coarse(random: Random, experts: int, rounds: int) -> Levels:
    return [[int(3 * level) / 2 for level in row] for row in noise(random, experts, rounds)]


def taking_turns(random: Random, experts: int, rounds: int) -> Levels:
    """Everybody is tied again after each has lost once."""
    return [[float(k == t % experts) for k in range(experts)] for t in range(rounds)]


def tenths(random: Random, experts: int, rounds: int) -> Levels:
    """Totals that are tied on paper, and not in binary."""
    return [[(1 + (t + k) % 3) / 10 for k in range(experts)] for t in range(rounds)]


def by_a_hair(random: Random, experts: int, rounds: int) -> Levels:
    """The last expert gets ahead by a margin that floats hold, and that a tolerance would miss."""
    return [[0.5 - (k == experts - 1) * 2.0 ** (4 * t - 40) for k in range(experts)] for t in range(rounds)]


def runaway(random: Random, experts: int, rounds: int) -> Levels:
    return [[float(k < experts - 1) for k in range(experts)] for _ in range(rounds)]


def comeback(random: Random, experts: int, lead: int) -> Levels:
    """The first expert falls behind for `lead` rounds, and then overtakes the others."""
    behind = [float(k == 0) for k in range(experts)]
    return [behind] * lead + [[1 - level for level in behind]] * (lead + 2 + lead // 20)


def switching(random: Random, experts: int, rounds: int) -> Levels:
    rows = noise(random, experts, rounds)
    return [
        [level / 8 if k == t // 8 % experts else level for k, level in enumerate(row)]
        for t, row in enumerate(rows)
    ]


def leader_loses(random: Random, experts: int, rounds: int) -> Levels:
    """Following the leader loses 1 in every round but the first."""
    return [
        [0.5 * (k == 0) if t == 0 else float((k == 0) == (t % 2 == 0)) for k in range(experts)]
        for t in range(rounds)
    ]


def adversary(random: Random, experts: int, rounds: int) -> Levels:
    """The adversary's first plan: the lead alternates, and then one expert runs away."""
    plan = next(classic_plans(experts, rounds, 1, 1))
    return [list(map(float, move.levels)) for move in unroll(plan, range(experts))]
