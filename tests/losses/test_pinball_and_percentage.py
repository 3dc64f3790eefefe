from fractions import Fraction

import pytest

import exactpred as xp


def test_pinball_charges_tau_below_the_outcome_and_the_rest_above():
    run = xp.verify("hedge(eta=0)", forecasts=[[2, 14]], outcomes=[10], loss="pinball(0.9)")
    assert [loss.exact for loss in run.expert_losses] == [Fraction(36, 5), Fraction(2, 5)]
    assert run.loss.exact == Fraction(9, 5)
    assert run.game.loss_width.exact == Fraction(54, 5)
    assert str(run.game.shape.loss) == "pinball(0.9,2,14)"


@pytest.mark.parametrize(("tau", "quantile"), [("0.25", 1), ("0.26", 2), ("0.9", 7)])
def test_the_bayes_act_under_pinball_is_the_least_quantile(tau, quantile):
    run = xp.verify("bayes_act", forecasts=[[7, 1, 3, 2]], outcomes=[3], loss=xp.Pinball(tau), trace=True)
    assert run.predictions[0] == quantile


def test_percentage_is_relative_to_the_size_of_the_outcome():
    run = xp.verify("hedge(eta=0)", forecasts=[[11, 7], [-5, -3]], outcomes=[10, -4], loss=xp.Percentage())
    assert [loss.exact for loss in run.expert_losses] == [Fraction(7, 20), Fraction(11, 20)]
    assert run.loss.exact == Fraction(1, 10)


def test_under_percentage_the_gradient_points_to_a_negative_outcome_too():
    run = xp.verify("eg(eta=log(2))", forecasts=[[-4, 0]], outcomes=[-4], loss="percentage")
    assert str(run.final_weights) == "[2/3, 1/3]"


@pytest.mark.parametrize(
    ("loss", "words"),
    [
        ("pinball", "tau"),
        ("pinball(0)", "between 0 and 1"),
        ("pinball(90)", "between 0 and 1"),
        ("pinball(0.5,0)", r"as in pinball\(0.9,0,1\)"),
        ("pinball(0.5,0,1)", "outside"),
        ("percentage", "2.*divides by the outcome"),
    ],
)
def test_bad_input(loss, words):
    with pytest.raises(xp.InputError, match=words):
        xp.verify("hedge(eta=1)", forecasts=[[1, 2], [1, 2]], outcomes=[1, 0], loss=loss)
