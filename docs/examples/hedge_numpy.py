"""Hedge for a whole game at once, in numpy.

exactpred check --learner hedge -- python hedge_numpy.py
"""

import json
import sys

import numpy as np


def hedge(losses, eta, prior):
    """The weights of every round, one row each."""
    totals = np.cumsum(np.vstack([np.zeros(len(prior)), losses[:-1]]), axis=0)
    with np.errstate(divide="ignore"):
        scores = np.log(prior) - eta * totals
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def main():
    for line in sys.stdin:
        message = json.loads(line)
        if message["cmd"] == "hello":
            answer = {"protocol": 1, "name": "hedge-numpy", "format": "float64", "batch": True}
        elif message["cmd"] == "start":
            parameters = message["parameters"]
            is_known = message["learner"] == "hedge" and "loss" not in message
            answer = {"ok": True} if is_known else {"unsupported": "only hedge, on losses"}
        else:
            answer = {"weights": hedge(np.array(message["losses"]), **parameters).tolist()}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
