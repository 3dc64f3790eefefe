"""CPU seconds and peak memory of `worst_case` and `minimax` at their largest sizes, each in a new process.

Usage: python -m tests.benchmarks.reach [LEARNER ...]
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import exactpred as xp

WORST = [(2, 10_000), (3, 1000), (4, 200), (5, 80)]
MINIMAX = [(3, 200), (4, 80), (5, 40)]


def measure(learner, experts, rounds):
    start = time.process_time()
    if learner is None:
        answer = "minimax value " + xp.minimax(experts=experts, rounds=rounds).value.text()
    else:
        found = xp.worst_case(learner, experts=experts, rounds=rounds, seconds=600)
        answer = f"{learner} {found.quality} {found.regret.text()}"
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return f"K={experts} n={rounds:<6} {time.process_time() - start:5.1f} s {megabytes:4} MB  {answer}"


if __name__ == "__main__":
    jobs = [(learner, *size) for learner in sys.argv[1:] or ["hedge", "anytime_hedge"] for size in WORST]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for line in pool.map(measure, *zip(*jobs, *[(None, *size) for size in MINIMAX])):
            print(line, flush=True)
