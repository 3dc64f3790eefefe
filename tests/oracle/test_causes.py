"""A likely cause is not named where the evidence speaks against it."""

import numpy as np

import exactpred as xp


class Hedge:
    def __init__(self, experts, rounds, eta, prior):
        self.eta, self.logs = eta, np.log(prior)

    def unscaled(self):
        return np.exp(self.logs - self.logs.max())

    def predict(self):
        return self.unscaled() / self.unscaled().sum()

    def update(self, losses):
        self.logs -= self.eta * np.array(losses)


def causes(make, *only, **options):
    return [each.cause for each in xp.check(make, "hedge", only=only, shrink=False, **options).failures]


def test_a_total_that_is_nearly_1_is_not_called_unnormalised():
    class WithEpsilon(Hedge):
        def predict(self):
            return self.unscaled() / (self.unscaled().sum() + 1e-12)

    [cause] = causes(WithEpsilon, "basic/two-experts")
    assert "a divisor has an epsilon" in cause


def test_what_passes_the_basic_cases_is_not_said_never_to_update():
    class Clipping(Hedge):
        def update(self, losses):
            super().update(np.clip(losses, 0, 1))

    assert "it never updates" in causes(Clipping, "range/large")
    assert set(causes(Clipping, "range/large", "basic/two-experts")) == {None}


def test_the_weight_of_a_sleeper_is_no_underflow():
    class ChargesSleepers(Hedge):
        def predict(self, awake=True):
            return self.unscaled() * awake / (self.unscaled() * awake).sum()

        def update(self, losses):
            super().update([1 if loss is None else loss for loss in losses])

    assert causes(ChargesSleepers, "sleepers/come-and-go", sleepers=True) == [None]
