"""An adapter for river's EWARegressor, as a class for `exactpred.check` and as a program.

exactpred check --learner "hedge(eta=1/2)" --loss squared -- python river_ewa.py
"""

import json
import sys

from river import base, ensemble


class Forecaster(base.Regressor):
    """A model whose forecast is one feature, and which learns nothing."""

    def __init__(self, k):
        self.k = k

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x[self.k]


class RiverEwa:
    def __init__(self, experts, rounds, eta, prior):
        if experts < 2:
            raise NotImplementedError("river needs two models or more")
        if len(set(prior)) > 1:
            raise NotImplementedError("river takes no prior")
        self.model = ensemble.EWARegressor([Forecaster(k) for k in range(experts)], learning_rate=eta)

    def predict(self, forecasts):
        self.features = dict(enumerate(forecasts))
        return self.model.predict_one(self.features)

    def update(self, outcome):
        self.model.learn_one(self.features, outcome)


def main():
    for line in sys.stdin:
        message, answer = json.loads(line), {"ok": True}
        if message["cmd"] == "hello":
            answer = {"protocol": 1, "name": "river EWARegressor", "format": "float64"}
        elif message["cmd"] == "start":
            try:
                if (message["learner"], message.get("loss", {}).get("name")) != ("hedge", "squared"):
                    raise NotImplementedError("only hedge, under squared loss")
                player = RiverEwa(message["experts"], message["rounds"], **message["parameters"])
            except NotImplementedError as reason:
                answer = {"unsupported": str(reason)}
        elif message["cmd"] == "predict":
            answer = {"prediction": player.predict(message["forecasts"])}
        else:
            player.update(message["outcome"])
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
