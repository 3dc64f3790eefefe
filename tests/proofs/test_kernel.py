"""Attempts to get a falsehood out of the kernel."""

import ast
import copy
import pickle
import sys
from fractions import Fraction
from pathlib import Path

import pytest

from proofs import kernel
from proofs.kernel import (
    AXIOMS,
    Refused,
    Term,
    Theorem,
    assume,
    axiom,
    discharge,
    generalise,
    instantiate,
    linear,
    modus_ponens,
    monotone,
    specialise,
)
from proofs.kernel.terms import (
    FALSE,
    NAT,
    PROP,
    REAL,
    ZERO,
    Symbol,
    body_at,
    exp,
    forall,
    implies,
    log,
    of_sort,
    sqrt,
    substitute,
    total,
)

x, y, z = (Symbol(name)() for name in "xyz")
j, k, n = (Symbol(name, NAT)() for name in "jkn")
f, g = Symbol("f", REAL, (NAT,)), Symbol("g", REAL, (NAT, NAT))
P = Symbol("P", PROP, (NAT,))
NOUGHT, ONE = of_sort(0, REAL), of_sort(1, REAL)
SOURCES = sorted(Path(kernel.__file__).parent.glob("*.py"))


class TestBinders:
    def test_the_name_of_a_bound_variable_does_not_matter(self):
        assert total(k, n, f(k)) is total(j, n, f(j))
        assert total(k, n, f(k)) is not total(k, n, f(j))

    def test_specialising_does_not_capture(self):
        not_all_equal = assume(forall(x, ~forall(y, x == y)))
        assert specialise(not_all_equal, y).conclusion is ~forall(z, y == z)

    def test_instantiating_a_variable_does_not_capture(self):
        assert substitute(total(k, n, x), {x.label: ((), f(k))}) is total(j, n, f(k))

    def test_instantiating_a_function_does_not_capture_its_free_variables(self):
        assert substitute(total(k, n, f(k)), {f: ((j,), g(j, k))}) is total(j, n, g(j, k))

    def test_a_functions_own_binder_does_not_capture_its_argument(self):
        nested = substitute(total(k, n, f(k)), {f: ((j,), total(k, j, g(j, k)))})
        assert nested is total(j, n, total(k, j, g(j, k)))

    def test_the_limit_of_a_sum_lies_outside_its_binder(self):
        assert substitute(total(k, k, f(k)), {k.label: ((), n)}) is total(k, n, f(k))
        assert body_at(forall(k, total(j, k, g(j, k)) > 0), n) is (total(j, n, g(j, n)) > 0)

    def test_substitution_is_simultaneous(self):
        assert substitute(x < y, {x.label: ((), y), y.label: ((), x)}) is (y < x)
        assert substitute(g(j, k), {g: ((k, j), g(j, k))}) is g(k, j)

    def test_the_inside_of_a_binder_is_no_term(self):
        inside = forall(x, x > 0).args[0]
        for misuse in (
            lambda: assume(inside),
            lambda: forall(y, inside),
            lambda: specialise(assume(forall(x, x > 0)), inside.args[1]),
            lambda: instantiate(axiom("exp_add"), {x.label: ((), inside.args[1])}),
            lambda: Term("forall", (inside,), NAT),
        ):
            with pytest.raises(Refused):
                misuse()

    def test_a_fact_about_naturals_says_nothing_of_reals(self):
        with pytest.raises(Refused, match="sort nat"):
            specialise(generalise(n, axiom("natural_nonnegative")), -ONE)
        with pytest.raises(Refused, match="sort nat"):
            instantiate(axiom("natural_nonnegative"), {n.label: ((), n - 1)})

    def test_parameters_are_distinct_variables(self):
        for parameters in ((k, k), (k,), (k, j + 1), (k, x)):
            with pytest.raises(Refused):
                substitute(g(j, k), {g: (parameters, ONE)})


class TestFreeVariables:
    def test_an_assumed_variable_cannot_be_generalised(self):
        with pytest.raises(Refused, match="cannot generalise over x"):
            generalise(x, assume(x > 0))

    def test_nor_one_that_is_deep_in_an_assumption(self):
        with pytest.raises(Refused, match="cannot generalise over n"):
            generalise(n, assume(forall(x, total(k, n, x) > 0)))

    def test_an_assumed_variable_cannot_be_instantiated(self):
        with pytest.raises(Refused, match="discharge"):
            instantiate(assume(x > 0), {x.label: ((), NOUGHT)})

    def test_an_induction_step_may_not_assume_things_of_its_variable(self):
        """Under k < 1, `k <= 1` passes to k + 1. That must not show that every natural is at most 1."""
        rule = instantiate(axiom("induction"), {P: ((k,), k <= 1)})
        started = modus_ponens(rule, linear(of_sort(ZERO, REAL) <= 1, []))
        step = discharge(k <= 1, linear(k + 1 <= 1, [(ONE, assume(k <= 0))]))
        with pytest.raises(Refused, match="cannot generalise over k"):
            generalise(k, step)
        with pytest.raises(Refused, match="exactly its premise"):
            modus_ponens(started, step)

    def test_an_induction_keeps_a_free_variable_apart_from_its_own(self):
        rule = instantiate(axiom("induction"), {P: ((j,), j <= k)})
        assert rule.conclusion is implies(
            of_sort(ZERO, REAL) <= k, forall(j, implies(j <= k, j + 1 <= k)), n <= k
        )

    def test_assumptions_are_carried_until_discharged(self):
        joined = linear(x < z, [(ONE, assume(x < y)), (ONE, assume(y <= z))])
        assert joined.assumptions == {x < y, y <= z}
        assert discharge(x < y, joined).assumptions == {y <= z}
        assert discharge(y < x, joined).assumptions == joined.assumptions


@pytest.mark.parametrize(
    "identity",
    [
        x / x == 1,
        NOUGHT / NOUGHT == 1,
        1 / NOUGHT == 0,
        x / 0 == 0,
        exp(log(x)) == x,
        sqrt(x) * sqrt(x) == x,
        sqrt(x) >= 0,
        total(k, n, 1 / n) == 1,
    ],
    ids=range(8),
)
def test_nothing_is_simplified_outside_its_domain(identity):
    with pytest.raises(Refused):
        linear(identity, [])


@pytest.mark.parametrize(("name", "point"), [("inverse", 0), ("exp_log", 0), ("square_root", -1)])
def test_an_axiom_keeps_its_guard(name, point):
    guard = instantiate(axiom(name), {x.label: ((), of_sort(point, REAL))}).conclusion.args[0]
    with pytest.raises(Refused):
        linear(guard, [])


@pytest.mark.parametrize(
    ("goal", "certificate"),
    [
        (x < y, [(ONE, x <= y)]),
        (x == y, [(ONE, x <= y)]),
        (x == y + 1, [(-ONE, x == y)]),
        (y <= x, [(-ONE, x <= y)]),
        (y <= x, [(of_sort(-1, REAL), x <= y)]),
        (x * z <= y * z, [(z, x <= y)]),
        (x < x, [(NOUGHT, x < y)]),
        (x + 1 <= y, [(ONE, x < y)]),
        (FALSE, [(ONE, x <= y), (ONE, y <= x)]),
        (FALSE, []),
        (x <= y, [(ONE, ~(x <= y))]),
        ((x <= y) | (x <= y), [(ONE, x <= y)]),
    ],
    ids=range(12),
)
def test_a_wrong_certificate_is_refused(goal, certificate):
    with pytest.raises(Refused):
        linear(goal, [(factor, assume(fact)) for factor, fact in certificate])


def test_a_right_certificate_is_accepted():
    assert linear(x * z == y * z, [(z, assume(x == y))]).conclusion is (x * z == y * z)
    assert linear(FALSE, [(ONE, assume(x < y)), (ONE, assume(y <= x))]).conclusion is FALSE


class TestMonotone:
    @pytest.mark.parametrize(
        ("function", "condition"), [(-1 / x, x != 0), (log(x), x > 0), (sqrt(x), x > 0)], ids=range(3)
    )
    def test_a_singularity_must_be_ruled_out(self, function, condition):
        on_interval = monotone(x, function, -ONE, ONE).conclusion.args[1].args[0]
        assert body_at(on_interval, x).args[1].args[1].args[0] is condition

    @pytest.mark.parametrize("function", [total(k, n, x), Symbol("h", REAL, (REAL,))(x)], ids=range(2))
    def test_an_unknown_derivative_is_not_taken_for_zero(self, function):
        with pytest.raises(Refused, match="no rule"):
            monotone(x, function, NOUGHT, ONE)

    def test_the_interval_may_not_move_with_the_variable(self):
        with pytest.raises(Refused, match="must not mention x"):
            monotone(x, x * x, x + 1, y)


class TestForgery:
    def test_there_is_no_constructor(self):
        with pytest.raises(Refused):
            Theorem(frozenset(), FALSE)

    @pytest.mark.parametrize("thing", [axiom("exp_add"), x + y], ids=["theorem", "term"])
    def test_nothing_can_be_changed_or_copied(self, thing):
        for misuse in (
            lambda: setattr(thing, "conclusion", FALSE),
            lambda: delattr(thing, "assumptions"),
            lambda: copy.copy(thing),
            lambda: copy.deepcopy(thing),
            lambda: pickle.dumps(thing),
        ):
            with pytest.raises(Refused):
                misuse()

    def test_an_imitation_is_not_a_premise(self):
        class Lookalike:
            assumptions, conclusion = frozenset(), FALSE

        class Child(Theorem):
            pass

        for forged in (Lookalike(), object.__new__(Child), object.__new__(Theorem)):
            object.__setattr__(forged, "assumptions", frozenset())
            object.__setattr__(forged, "conclusion", FALSE)
            for rule in (
                lambda theorem: discharge(x > 0, theorem),
                lambda theorem: modus_ponens(assume(~FALSE), theorem),
                lambda theorem: modus_ponens(theorem, assume(FALSE)),
                lambda theorem: generalise(x, theorem),
                lambda theorem: specialise(theorem, x),
                lambda theorem: instantiate(theorem, {}),
                lambda theorem: linear(FALSE, [(ONE, theorem)]),
            ):
                with pytest.raises(Refused, match="not a theorem"):
                    rule(forged)

    def test_no_axiom_can_be_added(self):
        with pytest.raises(TypeError):
            AXIOMS["admit"] = FALSE
        with pytest.raises(Refused, match="there is no axiom 'admit'"):
            axiom("admit")


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: x + 0.1,
        lambda: x + True,
        lambda: (x > 0) + 1,
        lambda: f(x),
        lambda: f(-1),
        lambda: g(k),
        lambda: assume(x),
        lambda: x ** Fraction(1, 2),
        lambda: Symbol("x. Axiom y")(),
        lambda: Term("number", (), 0.5),
        lambda: 1 if x > 0 else 0,
        lambda: 1 if x == 0 else 0,
        lambda: min(x, y),
    ],
    ids=range(13),
)
def test_an_ill_formed_term_or_a_branch_on_a_term_is_refused(misuse):
    with pytest.raises(Refused):
        misuse()


def test_the_kernel_is_small_self_contained_and_survives_python_minus_o():
    assert sum(len(path.read_text(encoding="utf-8").splitlines()) for path in SOURCES) <= 900
    nodes = [node for path in SOURCES for node in ast.walk(ast.parse(path.read_bytes()))]
    assert not any(isinstance(node, ast.Assert) for node in nodes)
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    outside = {name.split(".")[0] for name in imported if not name.startswith("proofs.kernel")}
    assert outside <= sys.stdlib_module_names
