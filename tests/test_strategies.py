from fractions import Fraction

import pytest
from hypothesis import given

import exactpred
from exactpred import strategies
from exactpred.errors import InputError


def totals(table):
    return [sum(column) for column in zip(*table)]


@given(strategies.loss_tables(experts=(1, 4), rounds=(1, 12), loss_range=(-2, "1/2")))
def test_tables_have_the_size_and_range_asked_for(table):
    assert 1 <= len(table) <= 12 and len({len(row) for row in table}) == 1 and 1 <= len(table[0]) <= 4
    assert all(type(loss) is Fraction and -2 <= loss <= Fraction(1, 2) for row in table for loss in row)


@given(strategies.priors(experts=3), strategies.rates(most="1/2"))
def test_priors_and_rates(prior, rate):
    assert len(prior) == 3 and sum(prior) == 1 and min(prior) > 0 and 0 < rate <= Fraction(1, 2)


@given(strategies.forecasts(experts=2, rounds=(1, 6)))
def test_no_forecast_rules_out_its_outcome(game):
    rows, outcomes = game
    assert len(rows) == len(outcomes) and set(outcomes) <= {0, 1}
    assert all(0 <= p <= 1 and p != 1 - y for row, y in zip(rows, outcomes) for p in row)


@given(strategies.alternating_leaders(experts=2, rounds=10))
def test_an_alternating_leader_loses_next(table):
    for played in range(1, 10, 2):
        before = totals(table[:played])
        assert table[played][before.index(min(before))] == 1


@given(strategies.runaways(experts=3, rounds=9))
def test_a_runaway_ends_with_one_winner(table):
    assert sorted(table[-1]) == [0, 1, 1] and totals(table)[table[-1].index(0)] == min(totals(table))


@given(strategies.comebacks(experts=3, rounds=20))
def test_the_winner_of_a_comeback_was_far_behind(table):
    winner = totals(table).index(min(totals(table)))
    assert [row[winner] for row in table[:5]] == [1] * 5 and sum(totals(table[:5])) == 5


@given(strategies.ties(experts=3, rounds=8))
def test_ties_recur(table):
    assert all(totals(table[:played])[0] == totals(table[:played])[2] for played in (2, 4, 6, 8))


def test_bad_arguments_are_refused_at_once():
    for make in (
        lambda: strategies.loss_tables(experts=0),
        lambda: strategies.forecasts(rounds=(5, 2)),
        lambda: strategies.loss_tables(loss_range=(1, 0)),
        lambda: strategies.rates(most=0),
    ):
        with pytest.raises(InputError):
            make()


def test_the_package_gives_the_strategies_without_their_import():
    assert exactpred.__getattr__("strategies") is strategies
