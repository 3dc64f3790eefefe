"""Names the likely cause of a wrong answer: a mistake that gives the same answers, or a symptom."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from typing import Any

from exactpred.oracle.explaining.mistakes import Mistake, having, imitated, mistakes, rate_of
from exactpred.oracle.formats import FLOAT64
from exactpred.oracle.games.trial import Answer, Trial
from exactpred.oracle.judging.judge import Finding
from exactpred.oracle.judging.reference import ball

LOW_PRECISION = "part of the work is done in float32, a sum cancels, or too few digits are printed"
_UNDERFLOW = "a weight underflowed and never came back; keep totals or log-weights"
_ALL_UNDERFLOWED = "every weight underflowed to 0; keep totals, and subtract the least total before exp"
_NEARLY_ONE = "part of the work is done in float32, a divisor has an epsilon, or too few digits are printed"
_FIRST_ROUND = "the first round's weights are not normalised"

_FURTHER_ROUNDS = 4
_LATEST_MISTAKE = 40
"""A mistake in the rule shows early. What shows only after this round is a matter of range."""


def likely_cause(trial: Trial, answers: Sequence[Answer], finding: Finding, truth: float) -> str | None:
    """`truth` is the value that was expected."""
    if finding.kind == "bound":
        return None
    t, part = finding.round, "prediction" if "prediction" in finding.part else "weights"
    trial = trial.first(t + _FURTHER_ROUNDS)
    got = [list(map(_float, getattr(answer, part) or ())) for answer in answers[: len(trial.rows)]]
    if finding.symptom == "not normalised" and abs(_float(finding.got) - 1) < 1e-4:
        return _NEARLY_ONE
    if t == 1 and _is_unnormalised(trial, finding, got[0]):
        return _FIRST_ROUND
    if finding.kind == "distribution":
        return _cause_of_flaw(trial, finding)
    right, value = imitated(trial), _float(finding.got)
    if len(right) < t:
        return None
    if (
        _is_steep(trial, t)
        and part == "weights"
        and all(math.isclose(x, 1 / trial.experts, rel_tol=1e-6) for x in got[t - 1])
    ):
        return "it falls back to uniform weights when all underflow; subtract the least total before exp"
    if t <= _LATEST_MISTAKE:
        noise = 8 * float(finding.allowed) / max(abs(truth), 1e-300)
        for cause, wrong in chain(mistakes(trial, right), _wrong_rate(trial, finding, value, truth)):
            if len(wrong) >= t and _explains(wrong, right, got, part, min(noise, 1e-3)):
                return cause
    return _cause_by_size(trial, right[:t], part, value, truth)


def _float(value: Any) -> float:
    return float(ball(value)) if isinstance(value, Fraction) else float(value)


def _explains(
    wrong: list[Answer], right: list[Answer], got: list[list[float]], part: str, noise: float
) -> bool:
    """Whether in every round the mistake accounts for nearly all of the error."""
    accounts_for_any = False
    for mistaken, true, values in zip(wrong, right, got):
        if getattr(mistaken, part) is None:
            return False
        for x, y, value in zip(getattr(mistaken, part), getattr(true, part), values):
            if not abs(value - x) <= min(abs(value - y) / 20, abs(x) / 100) + noise * abs(x):
                return False
            accounts_for_any = accounts_for_any or abs(value - x) < abs(value - y) / 4
    return accounts_for_any


def _wrong_rate(trial: Trial, finding: Finding, value: float, truth: float) -> Iterator[Mistake]:
    """Another rate, by one step of the secant method. Any first error fits one; later rounds must too."""
    eta = trial.parameters.get("eta")
    if isinstance(eta, float) and len(trial.rows) > finding.round:
        with suppress(ArithmeticError, ValueError, IndexError):
            nearby = getattr(having(trial, eta=eta * (1 + 1e-6))[finding.round - 1], finding.part)
            change = 1e-6 * math.log(value / truth) / math.log(nearby[finding.position] / truth)
            yield f"its rate is off by about {change:.0e} of its size", having(trial, eta=eta * (1 + change))


def _is_unnormalised(trial: Trial, finding: Finding, got: list[float]) -> bool:
    cells = trial.rows[0].cells
    if finding.part != "prediction":
        return finding.symptom == "not normalised"
    return all(isinstance(cell, float) for cell in cells) and math.isclose(got[0], sum(cells), rel_tol=1e-5)


def _is_steep(trial: Trial, t: int) -> bool:
    """Whether every expert's exponent in round t is beyond what exp can take in float32."""
    if trial.loss is not None or trial.arms is not None or trial.game.shape.sleepers:
        return False
    totals = [abs(sum(column)) for column in zip(*(row.cells for row in trial.rows[: t - 1]))]
    return bool(totals) and rate_of(trial, t) * min(totals) > 80


def _cause_of_flaw(trial: Trial, finding: Finding) -> str | None:
    t = finding.round
    if finding.symptom == "not finite":
        if trial.experts == 1:
            return "it fails on one expert; look for a division by K - 1 or by log(K)"
        are_identical = all(row.cells.count(row.cells[0]) == trial.experts for row in trial.rows[: t - 1])
        if t > 1 and are_identical and not _is_steep(trial, t):
            return "it fails on identical experts; look for a division by a spread of 0"
        return None if t == 1 else "exp overflowed, or " + _ALL_UNDERFLOWED
    if finding.symptom == "all zero" and t > 1:
        return _ALL_UNDERFLOWED
    if finding.symptom == "negative":
        return "a factor such as 1 - eta*loss has gone below 0"
    return "the weights are not normalised" if finding.symptom == "not normalised" else None


def _cause_by_size(trial: Trial, right: list[Answer], part: str, value: float, truth: float) -> str | None:
    prior = trial.parameters.get("prior", [1] * trial.experts)
    least = min(
        (
            weight
            for answer, row in zip(right, trial.rows)
            for weight, p, cell in zip(answer.weights or (), prior, row.cells)
            if p and cell is not None
        ),
        default=1.0,
    )
    has_sunk = "eta" in trial.rules.parameters and least < 2.0**trial.format.least_exponent
    if part == "weights" and truth < 1e-4 and 1.5 * truth < value < 0.01:
        return "small weights are floored, or have underflowed and stuck at the least float"
    if trial.loss is not None and trial.loss.over_classes and min(least, truth) < 1e-7 and value > truth:
        return "probabilities are clipped"
    if has_sunk:
        return (
            _ALL_UNDERFLOWED
            if part == "prediction" and value == 0 and 0 not in trial.rows[len(right) - 1].cells
            else _UNDERFLOW
        )
    if trial.format is FLOAT64 and abs(value - truth) < 1e-4 * abs(truth):
        return LOW_PRECISION
    if trial.arms is not None and len(right) == 1:
        return "the exploration is not spread evenly over the arms"
    if trial.arms is not None:
        return "the estimate is wrong; it divides by the arm's probability, exploration included"
    return None
