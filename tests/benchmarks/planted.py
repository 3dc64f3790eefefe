"""How many of 24 bounds, each set at 0.99 of the true worst case, the searches refute in 5 CPU seconds.

Usage: python -m tests.benchmarks.planted [search] [hypothesis]
"""

import json
import sys
import time
from pathlib import Path

import exactpred as xp

SECONDS = 5


def refuted(case, method):
    """The limit is on CPU time, so that a busy machine does not change the count."""
    end = time.process_time() + SECONDS

    def stop_in_time(done, total):
        if time.process_time() > end:
            raise KeyboardInterrupt

    sizes = {"experts": case["experts"], "rounds": case["rounds"]}
    bound = f"0.99*{case['regret']}"
    answer = xp.falsify(case["learner"], bound, **sizes, method=method, seconds=3600, progress=stop_in_time)
    print(
        f"{answer.verdict:10} {time.process_time() - end + SECONDS:4.1f} s  {case['learner']} {sizes}",
        flush=True,
    )
    return answer.verdict == "violated"


if __name__ == "__main__":
    reference = json.loads((Path(__file__).parents[1] / "reference" / "worst_cases.json").read_bytes())
    cases = [case for case in reference["worst"] if 40 <= case["rounds"] <= 200]
    for method in sys.argv[1:] or ["search", "hypothesis"]:
        print(f"{method}: {sum(refuted(case, method) for case in cases)} of {len(cases)}")
