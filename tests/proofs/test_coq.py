import shutil

import pytest

from exactpred.errors import InputError
from proofs import coq
from proofs.analysis import log_below_line
from proofs.coq import LIBRARY_AXIOMS, Rejected, replay
from proofs.coq.export import export
from proofs.kernel import AXIOMS, axiom, rules
from proofs.tactics import Lemma, exp, lemma, log, reals, sqrt
from proofs.tactics.script import Script
from proofs.theorems import THEOREMS

needs_coq = pytest.mark.skipif(shutil.which("coqc") is None, reason="coqc is not installed")
x, y = reals("x y")


def stating(theorem):
    script = Script()
    script.result = theorem
    return Lemma("given", None, lambda: script)


def edit_export(monkeypatch, edit):
    monkeypatch.setattr(coq, "export", lambda theorems: edit(export(theorems)))


@lemma
def every_derivative(p):
    p.assume("y is at least 1", y >= 1)
    rise = p.rises("it rises", exp(x) + log(x) + sqrt(x) + x * x - 1 / x, x, 1, y)
    p.conclude(rise.conclusion, rise)


@needs_coq
def test_coq_accepts_every_theorem_axiom_and_derivative_on_its_own_axioms():
    lemmas = [lemma for lemmas in THEOREMS.values() for lemma in lemmas]
    axioms = replay([*lemmas, every_derivative, *(stating(axiom(name)) for name in AXIOMS)])
    assert "Classical_Prop.classic" in axioms
    assert set(axioms) <= LIBRARY_AXIOMS


@needs_coq
def test_coq_rejects_what_a_broken_kernel_would_accept():
    with pytest.raises(Rejected, match=r"Coq rejected Exported\.v"):
        replay([stating(rules._derive("linear", x / x == 1, (), ()))])


@needs_coq
def test_coq_rejects_a_captured_variable():
    careless = rules._derive("generalise", rules.forall(x, x > 0), (rules.assume(x > 0),), x)
    with pytest.raises(Rejected, match=r"Coq rejected Exported\.v"):
        replay([stating(rules.discharge(x > 0, careless))])


@needs_coq
def test_coq_rejects_an_export_that_states_more_than_was_derived(monkeypatch):
    def strengthened(source):
        steps, last = source.split("Theorem ")
        return f"{steps}Theorem {last.replace('Rle', 'Rlt')}"

    edit_export(monkeypatch, strengthened)
    with pytest.raises(Rejected, match=r"Coq rejected Exported\.v"):
        replay([log_below_line])


@needs_coq
def test_an_admitted_step_is_found(monkeypatch):
    edit_export(monkeypatch, lambda source: source.replace("by_exp_log. Qed.", "Admitted."))
    with pytest.raises(Rejected, match="axioms that are not Coq's own: step"):
        replay([log_below_line])


@needs_coq
def test_a_true_but_different_theorem_does_not_give_the_headline(monkeypatch):
    monkeypatch.setitem(THEOREMS, "bayes_bound", (log_below_line,))
    with pytest.raises(Rejected, match=r"Coq rejected Headlines\.v"):
        replay([log_below_line])


def test_without_coq_the_error_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="apt-get install coq"):
        replay([log_below_line])
