"""The regret of the adaptive learners, tuned Hedge and follow the leader, with two experts.

python learning_rates.py easy [ROUNDS]              on three invented sequences
python learning_rates.py worst [ROUNDS [SECONDS]]   each on its own worst sequence of losses 0 and 1
"""

import random
import sys

import exactpred as xp

LEARNERS = ["ftl", "hedge", "adahedge", "flipflop", "squint", "ml_prod", "ml_poly", "boa"]


def coins(rounds, *chances):
    """Each expert loses 1 with its own chance, independently."""
    draw = random.Random(1).random
    return [[int(draw() < chance) for chance in chances] for _ in range(rounds)]


def easy(rounds=1000):
    tables = {
        "wide gap": coins(rounds, 0.2, 0.5),
        "narrow gap": coins(rounds, 0.4, 0.5),
        "seesaw": [["1/2", 0]] + [[t % 2, 1 - t % 2] for t in range(rounds - 1)],
    }
    print(f"{'learner':10}" + "".join(f"{name:>12}" for name in tables))
    for learner in LEARNERS:
        regrets = [xp.verify(learner, losses=table).regret for table in tables.values()]
        print(f"{learner:10}" + "".join(f"{regret:12.2f}" for regret in regrets))


def worst(rounds=100, seconds=30):
    print(f"{'learner':10}{'regret':>8}  quality")
    for learner in LEARNERS:
        found = xp.worst_case(learner, experts=2, rounds=rounds, seconds=seconds)
        print(f"{learner:10}{found.regret:8.2f}  {found.quality}")
    print(f"{'minimax':10}{xp.minimax(experts=2, rounds=rounds).value:8.2f}")


if __name__ == "__main__":
    if sys.argv[1:2] not in (["easy"], ["worst"]):
        sys.exit(__doc__)
    {"easy": easy, "worst": worst}[sys.argv[1]](*map(int, sys.argv[2:]))
