"""Known mistakes, each with the answers that it would give. They serve as hints, and give no verdict."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from operator import mul
from typing import Any

from exactpred.arithmetic.balls import Balls
from exactpred.arithmetic.protocol import Number, Vector
from exactpred.game.engine import Engine
from exactpred.oracle.games.trial import Answer, Trial

Mistake = tuple[str, list[Answer]]

_LINEAR = "it multiplies by 1 - eta*loss, in place of exp(-eta*loss)"
_FROZEN = "it never updates"
_BEHIND = "it is one round behind"
IN_EVERY_GAME = frozenset({_LINEAR, _FROZEN, _BEHIND})
"""Mistakes that no basic case would let through, and that other faults mimic on extreme games."""


class _Linear(Balls):
    def tilt(self, weights: Vector, eta: Number, losses: Vector) -> Vector:
        return self.map(lambda weight, loss: weight * (1 - eta * loss), weights, losses)


def imitated(trial: Trial, arithmetic: Balls | None = None) -> list[Answer]:
    """The learner's answers, rounded to floats, for as long as they can be had."""
    answers = []
    with arithmetic or Balls() as ar, suppress(ArithmeticError, ValueError):
        engine, classes = (
            Engine(trial.rules, ar, gaps=not trial.learner.is_built_in),
            trial.game.shape.classes,
        )
        state = engine.start()
        for t, move in enumerate(trial.game.moves(), start=1):
            round: Any = engine.play(state, t, move)
            prediction = round.prediction[classes == 2 :] if classes else [round.prediction]
            weights = list(map(float, ar.entries(ar.normalised(round.weights))))
            answers.append(Answer(weights, None if trial.loss is None else list(map(float, prediction))))
            state = round.next_state
    return answers


def having(trial: Trial, **parameters: Any) -> list[Answer]:
    return imitated(replace(trial, parameters={**trial.parameters, **parameters}))


def rate_of(trial: Trial, t: int) -> float:
    """0 for a learner that has none."""
    eta = trial.parameters.get("eta", 0)
    return float(eta["scale"] * t ** eta["power"] if isinstance(eta, dict) else eta)


def mistakes(trial: Trial, right: list[Answer]) -> Iterator[Mistake]:
    if "prior" in trial.parameters:
        yield "the prior is ignored", having(trial, prior=[1.0] * trial.experts)
    for name, given in trial.parameters.items():
        for other in getattr(given, "among", ()):
            yield (
                f"it plays {name}={other}, where {name}={given} was asked for",
                having(trial, **{name: other}),
            )
    yield _LINEAR, imitated(trial, _Linear())
    yield _FROZEN, [Answer(right[0].weights)] * len(right)
    yield _BEHIND, [Answer(answer.weights) for answer in [right[0], *right]]
    if trial.game.shape.sleepers:
        return
    if trial.loss is None:
        yield from _on_losses(trial, right)
    elif trial.learner.chooses_action and trial.game.shape.classes < 3:
        means = [sum(map(mul, answer.weights or (), row.cells)) for answer, row in zip(right, trial.rows)]
        yield (
            "it predicts the weighted mean, in place of the learner's own action",
            [Answer(None, [x]) for x in means],
        )


def _on_losses(trial: Trial, right: list[Answer]) -> Iterator[Mistake]:
    yield "it updates before it predicts, and so uses this round's losses", right[1:]
    ends = sum(trial.loss_range or ())
    gains = [row._replace(cells=[ends - loss for loss in row.cells]) for row in trial.rows]
    yield "it takes the losses for gains", imitated(replace(trial, rows=gains))
    if isinstance(trial.parameters.get("eta"), dict):
        for shift in (1, -1):
            cause = f"t is off by one: it takes t {'+' if shift > 0 else '-'} 1"
            yield cause, _exponential(trial, lambda s, t, shift=shift: rate_of(trial, max(t + shift, 1)))
        cause = "it multiplies each round's factors, where today's rate should weigh the whole total"
        yield cause, _exponential(trial, lambda s, t: rate_of(trial, s))


def _exponential(trial: Trial, rate: Any) -> list[Answer]:
    """Exponential weights in which round t gives round s the rate `rate(s, t)`."""
    prior, answers = trial.parameters.get("prior", [1] * trial.experts), []
    for t in range(1, len(trial.rows) + 1):
        rates = [rate(s, t) for s in range(1, t)]
        exponents = [
            sum(eta * row.cells[k] for eta, row in zip(rates, trial.rows)) for k in range(trial.experts)
        ]
        weights = [p * math.exp(min(exponents) - exponent) for p, exponent in zip(prior, exponents)]
        answers.append(Answer([weight / (sum(weights) or 1) for weight in weights]))
    return answers
