"""Names the likely cause of a wrong answer, by trying whether a known mistake gives the same one.

Floats are enough here: a cause is a hint, and no verdict rests on it.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from exactpred.arithmetic.floats import Floats
from exactpred.arithmetic.protocol import Number, Vector
from exactpred.errors import InputError
from exactpred.game.engine import Engine
from exactpred.oracle.formats import FLOAT32, FLOAT64
from exactpred.oracle.judge import Finding
from exactpred.oracle.trial import Answer, Trial

UNDERFLOW = "a weight underflowed and never came back; keep totals or log-weights"
_ALL_UNDERFLOWED = "every weight underflowed to 0; subtract the least total before exp"
_FIRST_ROUND = "the first round's weights are not normalised"


class _Linear(Floats):
    def tilt(self, weights: Vector, eta: Number, losses: Vector) -> Vector:
        return self.map(lambda weight, loss: weight * (1 - eta * loss), weights, losses)


def imitated(trial: Trial, ar: Floats | None = None) -> list[Answer]:
    """The learner's answers in floats, for as long as they can be had."""
    answers, ar = [], ar or Floats()
    with suppress(ArithmeticError, ValueError):
        engine, classes = Engine(trial.rules, ar), trial.game.shape.classes
        state = engine.start()
        for t, move in enumerate(trial.game.moves(), start=1):
            round: Any = engine.open(state, t, move)
            prediction = round.prediction[classes == 2 :] if classes else [round.prediction]
            weights = list(map(float, ar.entries(ar.normalised(round.weights))))
            answers.append(Answer(weights, None if trial.loss is None else list(map(float, prediction))))
            state = engine.play(state, t, move).next_state
    return answers


def likely_cause(trial: Trial, answers: Sequence[Answer], finding: Finding, truth: float) -> str | None:
    """`truth` is the value that was expected."""
    if finding.kind == "bound":
        return None
    trial = trial.first(finding.round + 1)
    part = "prediction" if "prediction" in finding.part else "weights"
    got = [_float(value) for value in getattr(answers[finding.round - 1], part)]
    if finding.kind == "distribution":
        return _cause_of_flaw(trial, finding, got)
    right = imitated(trial)
    if len(right) < finding.round:
        return None
    errors = [abs(x - y) for x, y in zip(got, getattr(right[finding.round - 1], part))]
    value, index = _float(finding.got), finding.index or 0
    errors[index] = abs(value - truth)
    if value == 0 and part == "weights" and truth < 1e-20:
        return UNDERFLOW
    if errors[index] < 1e-12 * abs(truth):
        return "its rounding errors are larger than need be; look for a sum that cancels"
    for cause, answer in _mistakes(trial, right, finding, value, truth):
        if (wrong := getattr(answer, part)) is not None and all(
            abs(x - y) <= (errors[index] if k == index else max(errors)) / 20
            for k, (x, y) in enumerate(zip(got, wrong))
        ):
            return cause
    return _cause_by_size(trial, right[: finding.round], part, value, truth)


def _float(value: Any) -> float:
    return float(min(max(value, -1e308), 1e308)) if isinstance(value, Fraction) else float(value)


def _cause_of_flaw(trial: Trial, finding: Finding, got: list[float]) -> str | None:
    first = trial.rows[0].cells
    if finding.symptom == "not finite":
        if trial.experts == 1:
            return "it fails on one expert; look for a division by K - 1 or by log(K)"
        if finding.round > 1 and all(
            len(set(map(str, row.cells))) == 1 for row in trial.rows[: finding.round - 1]
        ):
            if len(answers := imitated(trial)) >= finding.round and not _has_steep_losses(
                trial, len(answers)
            ):
                return "it fails on identical experts; look for a division by a spread of 0"
        return "exp overflowed, or every weight underflowed to 0; subtract the least total before exp"
    if finding.symptom == "all zero" and finding.round > 1:
        return _ALL_UNDERFLOWED
    if finding.symptom == "negative":
        return "a factor such as 1 - eta*loss has gone below 0"
    is_a_sum = trial.loss is not None and None not in first and not isinstance(first[0], list)
    if finding.round == 1 and (
        finding.symptom == "not normalised" or (is_a_sum and math.isclose(got[0], sum(first)))
    ):
        return _FIRST_ROUND
    return "the weights are not normalised" if finding.symptom == "not normalised" else None


def _has_steep_losses(trial: Trial, rounds: int) -> bool:
    eta = _rate(trial, 1)
    with suppress(AttributeError):
        total = sum(abs(move.losses.fractions()[0]) for move in trial.first(rounds).game.moves())  # type: ignore[union-attr]
        return eta * total > 80
    return False


def _rate(trial: Trial, t: int) -> float:
    eta = trial.parameters.get("eta", 0)
    return float(eta["scale"] * t ** eta["power"] if isinstance(eta, dict) else eta)


def _mistakes(
    trial: Trial, right: list[Answer], finding: Finding, value: float, truth: float
) -> Iterator[tuple[str, Answer]]:
    """Each known mistake, with the answer that it gives in the round of the finding."""
    t, parameters, count = finding.round, trial.parameters, trial.experts

    def played(other: Trial, ar: Floats | None = None) -> Answer:
        answers = imitated(other, ar)
        return answers[t - 1] if len(answers) >= t else Answer()

    def having(**changes: Any) -> Answer:
        return played(replace(trial, parameters={**parameters, **changes}))

    if t == 1 and trial.loss is not None and not trial.game.shape.classes and None not in trial.rows[0].cells:
        yield _FIRST_ROUND, Answer(None, [_float(sum(trial.rows[0].cells))])
    if "prior" in parameters:
        yield "the prior is ignored", having(prior=[1.0] * count)
    for name, given in parameters.items():
        for other in getattr(given, "among", ()):
            yield f"it plays {name}={other}, where {name}={given} was asked for", having(**{name: other})
    if trial.loss is None:
        if len(right) > t:
            yield "it updates before it predicts, and so uses this round's losses", right[t]
        with suppress(InputError):
            ends = sum(trial.loss_range or ())
            rows = [
                row._replace(cells=[x if x is None else ends - x for x in row.cells]) for row in trial.rows
            ]
            yield "it takes the losses for gains", played(replace(trial, rows=rows))
    elif (
        trial.learner.chooses_action and not trial.game.shape.classes and None not in trial.rows[t - 1].cells
    ):
        mean = sum(w * _float(x) for w, x in zip(right[t - 1].weights or (), trial.rows[t - 1].cells))
        yield "it predicts the weighted mean, in place of the learner's own action", Answer(None, [mean])
    yield "it multiplies by 1 - eta*loss, in place of exp(-eta*loss)", played(trial, _Linear())
    if isinstance(eta := parameters.get("eta"), dict):
        for other in filter(None, (t - 1, t + 1)):
            scale = _rate(trial, other) / t ** eta["power"]
            yield f"t is off by one: in round {t} it takes t = {other}", having(eta={**eta, "scale": scale})
        if trial.loss is None:
            yield (
                "it multiplies each round's factors, where today's rate should weigh the whole total",
                _product(trial, t),
            )
    elif eta:
        yield from _wrong_rate(having, float(eta), finding, value, truth)
    if t > 1:
        yield "it is one round behind, or does not update", right[t - 2]._replace(prediction=None)


def _wrong_rate(
    having: Any, eta: float, finding: Finding, value: float, truth: float
) -> Iterator[tuple[str, Answer]]:
    """A rate within 1% of the right one, found by one step of the secant method."""
    nearby = getattr(having(eta=eta * (1 + 1e-6)), finding.part)
    with suppress(ArithmeticError, ValueError, TypeError):
        change = 1e-6 * math.log(value / truth) / math.log(nearby[finding.index] / truth)
        if 4e-7 < abs(change) < 0.01 and not _is_single(value):
            yield f"its rate is off by about {change:.0e} of its size", having(eta=eta * (1 + change))


def _product(trial: Trial, t: int) -> Answer:
    exponents = [
        sum(_rate(trial, s) * row.cells[k] for s, row in enumerate(trial.rows[: t - 1], start=1))
        for k in range(trial.experts)
    ]
    prior = trial.parameters.get("prior", [1] * trial.experts)
    weights = [p * math.exp(min(exponents) - exponent) for p, exponent in zip(prior, exponents)]
    return Answer([weight / (sum(weights) or 1) for weight in weights])


def _is_single(value: float) -> bool:
    return abs(value) < 1e38 and value == FLOAT32.held(value) and value.as_integer_ratio()[1] > 1 << 12


def _cause_by_size(trial: Trial, right: list[Answer], part: str, value: float, truth: float) -> str | None:
    least_so_far = min(weight for answer in right for weight in answer.weights or ())
    has_sunk = (
        least_so_far < 1e-30 and "eta" in trial.rules.parameters and all(trial.parameters.get("prior", [1]))
    )
    if trial.format is FLOAT64 and 1e-10 < abs(value - truth) / (abs(truth) or 1) < 1e-5 and not has_sunk:
        return "part of the work is done in float32, or the answer is printed with too few digits"
    if len(right) > 1 and part == "weights" and math.isclose(value, 1 / trial.experts, rel_tol=1e-6):
        return "it falls back to uniform weights, probably when all of them underflow"
    if part == "weights" and truth < 1e-4 and 2 * truth < value < 0.01:
        return "small weights are floored, or probabilities are clipped"
    if trial.loss is not None and trial.loss.over_classes and least_so_far < 1e-12:
        return "probabilities are clipped, or a weight underflowed"
    if has_sunk:
        return _ALL_UNDERFLOWED if part == "prediction" and value == 0 else UNDERFLOW
    if trial.arms is not None:
        return "look at the estimate (the loss over the probability of the arm, not its weight) and at the exploration"
    return None
