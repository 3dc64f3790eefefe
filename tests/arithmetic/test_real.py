import math
import pickle
from fractions import Fraction

import mpmath
import pytest
import sympy

from exactpred import InputError, Real, Undecided

TIES = [
    "log(6) - log(2) - log(3)",
    "sqrt(2)*sqrt(8) - 4",
    "1/(1 + sqrt(2)) - sqrt(2) + 1",
    "exp(log(3)/2) - sqrt(3)",
    "log(10)/log(100) - 1/2",
    "log2(8) - 3",
    "0.1 + 0.2 - 0.3",
    "log(1 + e) + log(1 + pi) - log(1 + e + pi + e*pi)",
    "1/(1 + exp(-sqrt(log(2)))) + 1/(1 + exp(sqrt(log(2)))) - 1",
    "log(1 + e) - 1 - log(1 + 1/e)",
    "sqrt(1 + pi)^2 - 1 - pi",
    "log(1000003*1000033*10^40 + 0) - log(1000003*10^20) - log(1000033*10^20)",
    "log((2^89 - 1)*(2^107 - 1)) - log(2^89 - 1) - log(2^107 - 1)",
    "max(log(4), 2*log(2)) - log(4)",
    "exp(2*log(log(3/2))) - log(3/2)^2",
]


@pytest.mark.parametrize("tie", TIES)
def test_a_tie_is_proved_and_its_neighbours_are_told_from_it(tie):
    assert Real.of(tie).sign() == 0
    assert Real.of(tie).exact == 0
    assert Real.of(f"{tie} + 1e-3000").sign() == 1
    assert Real.of(f"{tie} - exp(-9000)").sign() == -1


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("log(1 + exp(-100)) - exp(-200)", 1),  # sympy says otherwise
        ("1 + 2^-80 - exp(2^-80)", -1),  # and so does mpmath's interval arithmetic
        ("log(3^10000 + 1) - 10000*log(3)", 1),
        ("log(1 - exp(-10^6))", -1),
        ("exp(-2^300)", 1),
        ("exp(pi*sqrt(163)) - 262537412640768744", -1),
        ("log(0)", -1),
    ],
)
def test_tiny_values_get_their_sign(text, sign):
    assert Real.of(text).sign() == sign


def test_a_tie_beyond_the_exact_forms_is_undecided_and_not_guessed():
    value = Real.of("sqrt(3 + 2*sqrt(2)) - 1 - sqrt(2)")
    with pytest.raises(Undecided):
        value.sign()
    with pytest.raises(Undecided):
        _ = value == 0
    assert value.exact is None
    assert value.lower < 0 < value.upper


def test_a_near_fraction_is_not_called_exact():
    assert Real.of("1/3 + exp(-500)").exact is None
    assert Real.of("1/3 + 1e-500").exact == Fraction(1, 3) + Fraction(1, 10**500)


@pytest.mark.parametrize("digits", [1, 5, 30, 300])
@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("pi", lambda: +mpmath.pi),
        ("-exp(-100000)", lambda: -mpmath.exp(-100000)),
        ("exp(10^7)/3", lambda: mpmath.exp(10**7) / 3),
        ("-2/3", lambda: mpmath.mpf(-2) / 3),
        ("log(3^10000 + 1) - 10000*log(3)", lambda: mpmath.log1p(mpmath.mpf(3) ** -10000)),
    ],
)
def test_json_ends_are_rounded_outward_and_close(text, value, digits):
    ends = Real.of(text).to_json(digits)
    with mpmath.workdps(digits + 40):
        lower, upper, true = mpmath.mpf(ends["lower"]), mpmath.mpf(ends["upper"]), value()
        assert lower < true < upper
        assert upper - lower <= 4 * mpmath.mpf(10) ** (mpmath.floor(mpmath.log10(abs(true))) + 1 - digits)


def test_json_of_fractions_and_infinities():
    assert Real.of("23/20").to_json() == {"exact": "23/20", "lower": "1.15", "upper": "1.15"}
    assert Real.of(math.inf).to_json() == {"exact": None, "lower": "inf", "upper": "inf"}
    assert Real.of("1e-9000/3").to_json(2) == {"exact": None, "lower": "3.3e-9001", "upper": "3.4e-9001"}


def test_conversions():
    value = Real.of("log(2)/(1 + e)")
    assert sympy.simplify(value.to_sympy() - sympy.log(2) / (1 + sympy.E)) == 0
    with mpmath.workdps(80):
        true = mpmath.log(2) / (1 + mpmath.e)
        assert abs(value.to_mpf(60) - true) < 1e-60
        assert float(value) == float(true)
        assert value.lower < Fraction(mpmath.nstr(true, 80)) < value.upper


def test_text_means_what_it_spells_and_a_float_what_it_holds():
    assert Real.of("0.1") == Fraction(1, 10)
    assert Real.of(0.1) > "0.1"
    assert Real.of("log(2)") != "a word"


def test_a_pickled_real_keeps_a_true_enclosure():
    copy = pickle.loads(pickle.dumps(Real.of("log(2)")))
    assert "0.69314718055994530941723212145" < copy < "0.69314718055994530941723212146"
    with pytest.raises(Undecided):
        _ = copy == "log(2)"
    assert pickle.loads(pickle.dumps(Real.of("1/3"))).exact == Fraction(1, 3)


@pytest.mark.parametrize("text", ["log(-1)", "sqrt(log(1/2))", "1/(log(4) - 2*log(2))", "0*(1/log(1))"])
def test_a_value_outside_a_domain_is_refused(text):
    with pytest.raises(InputError, match="undefined"):
        Real.of(text).sign()
