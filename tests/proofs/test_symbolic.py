from fractions import Fraction

import pytest

from proofs.kernel import Refused
from proofs.symbolic import K, Terms
from proofs.tactics import NAT, Proof, Stuck, all_below, function, naturals, reals, sum_below

x, y = reals("x y")
(k,) = naturals("k")
f, g = function("f", NAT), function("g", NAT)


def test_a_sum_inside_a_map_keeps_its_own_index():
    ar = Terms(Proof())
    spread = ar.map(lambda a: ar.sum(ar.map(lambda b: a - b, g)), f)
    assert spread(k) is sum_below(K, lambda i: f(k) - g(i))


def test_an_open_branch_becomes_an_unknown_that_covers_both_ways():
    ar = Terms(p := Proof())
    smaller = ar.minimum(x, y)
    p.show((smaller <= x) & (smaller <= y), *ar.cases(smaller))
    for one_way in (smaller == x, smaller == y):
        with pytest.raises(Stuck):
            p.show(one_way, *ar.cases(smaller))


def test_a_branch_in_a_map_may_differ_from_expert_to_expert():
    ar = Terms(p := Proof())
    signs = ar.map(lambda value: ar.choose(value, 1, 0), f)
    p.assume("two experts differ", (K == 2) & (f(0) > 0) & (f(1) < 0))
    p.show(signs(0) == signs(1) + 1, *ar.cases(signs(0) + signs(1)))


def test_a_branch_that_the_hypotheses_decide_is_taken():
    ar = Terms(p := Proof())
    p.assume("x is positive", x > 0)
    assert (ar.choose(x, "yes", "no"), ar.choose(-x, "yes", lambda: "no")) == ("yes", "no")
    assert len(p.hypotheses) == 1


def test_the_least_entry_is_below_each():
    ar = Terms(p := Proof())
    excess, leader = ar.above_least(f), ar.leader(f)
    p.show(all_below(K, lambda k: excess(k) >= 0), ar.definition(leader))
    with pytest.raises(Stuck):
        p.show(all_below(K, lambda k: excess(k) > 0), ar.definition(leader))


def test_a_formula_cannot_look_at_a_term_or_count_the_experts():
    ar = Terms(Proof())
    assert ar.sign(ar.number(Fraction(1, 3)) - 1) == -1
    with pytest.raises(Refused, match="sign of x"):
        ar.sign(x)
    with pytest.raises(Refused, match="every K"):
        ar.entries(f)
    with pytest.raises(Refused, match="int or Fraction"):
        ar.number(0.5)
